"""Keeps the requests that Gradio sends to its own server at launch away from the user's HTTP proxy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import getproxies

from curation.ui.address import ServerAddress


@contextmanager
def bypass_proxy(address: ServerAddress) -> Iterator[None]:
    """Override the proxy environment variables within the block. Gradio's HTTP client has no other setting.

    The proxy is disabled entirely, which also covers a SOCKS proxy that the client could not load. A share link needs
    the internet, so with `address.is_shared` only the server's own host is exempt.
    """
    overrides = {"no_proxy": "*"}
    if address.is_shared:
        # On Windows and macOS, any proxy variable hides the system's settings, so those are copied too.
        overrides = {f"{scheme}_proxy": value for scheme, value in getproxies().items()}
        if overrides.get("no_proxy") != "*":
            overrides["no_proxy"] = ",".join(filter(None, [overrides.get("no_proxy"), "localhost", address.host]))
    previous_values = {name: os.environ.get(name) for name in overrides}
    os.environ.update(overrides)
    try:
        yield
    finally:
        for name, value in previous_values.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
