"""Self-signed TLS certificates."""

import shutil
import subprocess

import pytest

EC_KEY_OPTIONS = ("ec", "-pkeyopt", "ec_paramgen_curve:prime256v1")


def run_openssl(*arguments):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed.")
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)


def create_certificate(directory, name="server", key_options=EC_KEY_OPTIONS):
    """Return the paths of a new certificate for 127.0.0.1 and of its key."""
    certificate_path, key_path = directory / f"{name}.crt", directory / f"{name}.key"
    subject = ("-subj", "/CN=takeroom.test", "-addext", "subjectAltName=IP:127.0.0.1")
    run_openssl(
        "req", "-x509", "-nodes", "-newkey", *key_options, *subject, "-out", certificate_path, "-keyout", key_path
    )
    return certificate_path, key_path
