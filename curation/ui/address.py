"""The address on which the app listens."""

import errno
import ipaddress
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.errors import TakeroomError


@dataclass(frozen=True)
class ServerAddress:
    host: str = "127.0.0.1"
    port: int | None = None
    is_shared: bool = False  # Through a public Gradio link.
    certificate_path: Path | None = None
    key_path: Path | None = None

    @property
    def is_public(self) -> bool:
        """Whether other machines can reach it."""
        try:
            return self.is_shared or not (self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback)
        except ValueError:
            return True

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host


def find_free_port(host: str, candidate_ports: Sequence[int]) -> int:
    """Return the first of `candidate_ports` that `host` can bind, or raise an error with the cause.

    Gradio's own search reports every failure as a used port. Its probe also sets `SO_REUSEADDR`, with which Windows
    binds a port that is in use, so each used port costs a 5 s timeout there.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    last_error = None
    for port in candidate_ports:
        try:
            with socket.create_server((host, port), family=family):
                return port
        except OSError as error:
            last_error = error
            if error.errno != errno.EADDRINUSE and not isinstance(error, PermissionError):
                raise TakeroomError(
                    "ui.host_unavailable",
                    'Cannot listen on "{host}": {reason}. Set --host to an address of this machine.',
                    host=host,
                    reason=error.strerror,
                ) from error
    if isinstance(last_error, PermissionError):  # A privileged port, or one that Windows has reserved for Hyper-V.
        raise TakeroomError(
            "ui.port_forbidden",
            "Cannot listen on {host}, port {port}: the operating system reserves it. Choose another --port.",
            host=host,
            port=candidate_ports[-1],
        ) from last_error
    raise build_port_in_use_error(host, candidate_ports[-1]) from last_error


def build_port_in_use_error(host: str, port: int) -> TakeroomError:
    return TakeroomError(
        "ui.port_in_use",
        "Cannot listen on {host}, port {port}: it is in use. Choose another --port.",
        host=host,
        port=port,
    )
