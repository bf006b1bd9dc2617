"""The activities that a worker reports. The model cache reports its own while it loads a model."""

from curation.messages.message import Message


class Activity:
    STARTING = Message("worker.starting", "Starting")
    READY = Message("worker.ready", "Ready")
    WORKING = Message("worker.working", "Working")
    GENERATING = Message("worker.generating", "Generating")
    MEASURING = Message("worker.measuring", "Scoring")
    MAKING_PAIRS = Message("worker.making_pairs", "Making pairs")
    PAUSED = Message("worker.paused", "Paused")
    WAITING = Message("worker.waiting", "Waiting for another worker")
