"""Text-to-speech servers: one client, and an adapter for each API."""
