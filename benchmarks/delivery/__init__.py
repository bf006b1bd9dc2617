"""Fits the weights for emotion and voice, `models/weights/delivery.safetensors`."""
