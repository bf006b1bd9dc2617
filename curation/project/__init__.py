"""An open project: its settings, engines, models, audio files and decision log."""
