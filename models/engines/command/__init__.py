"""An engine that runs the user's own program as a subprocess. docs/engines.md specifies the protocol."""
