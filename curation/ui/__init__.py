"""The Gradio pages and their server. They call the same use cases as the commands, and never load a model."""

import os

# Gradio and the Hugging Face client read these when they are imported.
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
