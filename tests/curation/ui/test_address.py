import errno
import socket

import pytest

from curation.errors import TakeroomError
from curation.ui.address import find_free_port
from tests.support import network


def test_used_port_is_skipped_or_named():
    with socket.create_server(("127.0.0.1", 0)) as server:
        used_port, free_port = server.getsockname()[1], network.find_free_port()
        assert find_free_port("127.0.0.1", [used_port, free_port]) == free_port
        with pytest.raises(TakeroomError, match=f"port {used_port}: it is in use"):
            find_free_port("127.0.0.1", [used_port])


@pytest.mark.parametrize(
    ("error", "expected_code"),
    [
        (OSError(errno.EADDRNOTAVAIL, "Cannot assign requested address"), "ui.host_unavailable"),
        (socket.gaierror(socket.EAI_NONAME, "Name or service not known"), "ui.host_unavailable"),
        (OSError(errno.EACCES, "Permission denied"), "ui.port_forbidden"),
    ],
)
def test_other_bind_errors_are_not_reported_as_a_used_port(monkeypatch, error, expected_code):
    def raise_error(*arguments, **options):
        raise error

    monkeypatch.setattr(socket, "create_server", raise_error)
    with pytest.raises(TakeroomError) as raised:
        find_free_port("127.0.0.1", [7860, 7861])
    assert raised.value.code == expected_code
