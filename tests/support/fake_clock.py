"""A clock whose sleeps return at once."""

from curation.worker.retries import Clock


class SimulatedClock(Clock):
    def __init__(self):
        self.seconds = 0.0

    def get_time(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += max(seconds, 1e-6)
