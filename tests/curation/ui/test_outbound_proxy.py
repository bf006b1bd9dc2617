import os
from urllib.request import getproxies

import pytest

from curation.ui import outbound_proxy
from curation.ui.address import ServerAddress

PROXY_URL = "http://proxy.test:3128"


@pytest.fixture(autouse=True)
def environment_without_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("is_shared", "no_proxy", "expected"),
    [(False, "intranet", "*"), (True, "intranet", "intranet,localhost,127.0.0.1"), (True, "*", "*")],
)
def test_own_host_is_exempt_until_the_block_ends(monkeypatch, is_shared, no_proxy, expected):
    monkeypatch.setenv("HTTPS_PROXY", PROXY_URL)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    original_environment = dict(os.environ)
    with outbound_proxy.bypass_proxy(ServerAddress(is_shared=is_shared)):
        assert getproxies() == {"https": PROXY_URL, "no": expected}
    assert os.environ == original_environment


def test_share_link_keeps_a_proxy_from_the_system_settings(monkeypatch):
    monkeypatch.setattr(outbound_proxy, "getproxies", lambda: {"https": PROXY_URL})
    with outbound_proxy.bypass_proxy(ServerAddress(is_shared=True)):
        assert getproxies() == {"https": PROXY_URL, "no": "localhost,127.0.0.1"}
