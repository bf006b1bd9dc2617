import pytest

from curation.errors import TakeroomError
from curation.ui.tls import validate_tls_files
from tests.support.certificates import create_certificate, run_openssl


@pytest.fixture(scope="module")
def tls_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tls")
    certificate_path, key_path = create_certificate(directory)
    other_certificate_path, _ = create_certificate(directory, "other")
    create_certificate(directory, "rsa", ["rsa:2048"])
    run_openssl("pkey", "-in", key_path, "-aes256", "-passout", "pass:secret", "-out", directory / "encrypted.key")
    run_openssl("ec", "-in", key_path, "-aes256", "-passout", "pass:secret", "-out", directory / "legacy-encrypted.key")
    run_openssl("x509", "-in", certificate_path, "-outform", "DER", "-out", directory / "der.crt")
    certificate_data, key_data = certificate_path.read_bytes(), key_path.read_bytes()
    (directory / "combined.pem").write_bytes(key_data + certificate_data)
    (directory / "chain.crt").write_bytes(certificate_data + other_certificate_path.read_bytes())
    (directory / "reversed-chain.crt").write_bytes(other_certificate_path.read_bytes() + certificate_data)
    (directory / "truncated.crt").write_bytes(certificate_data[:200])
    (directory / "truncated.key").write_bytes(key_data[:100])
    (directory / "empty").touch()
    return directory


@pytest.mark.parametrize(
    ("certificate_name", "key_name", "expected_code"),
    [
        ("server.crt", "server.key", None),
        ("chain.crt", "server.key", None),
        ("combined.pem", "combined.pem", None),
        ("server.crt", None, "ui.tls_option_missing"),
        (None, "server.key", "ui.tls_option_missing"),
        ("server.crt", "other.key", "ui.tls_key_mismatch"),
        ("server.crt", "rsa.key", "ui.tls_key_mismatch"),
        ("reversed-chain.crt", "server.key", "ui.tls_key_mismatch"),
        ("server.key", "server.crt", "ui.tls_files_swapped"),
        ("server.crt", "encrypted.key", "ui.tls_key_encrypted"),
        ("server.crt", "legacy-encrypted.key", "ui.tls_key_encrypted"),
        ("der.crt", "server.key", "ui.tls_certificate_not_pem"),
        ("server.crt", "empty", "ui.tls_key_not_pem"),
        ("truncated.crt", "server.key", "ui.tls_files_invalid"),
        ("server.crt", "truncated.key", "ui.tls_files_invalid"),
        ("server.crt", ".", "ui.tls_file_unreadable"),
        ("missing.crt", "server.key", "ui.tls_file_unreadable"),
    ],
)
def test_tls_files_are_accepted_or_the_cause_is_named(tls_directory, certificate_name, key_name, expected_code):
    actual_code = None
    try:
        validate_tls_files(*(name and tls_directory / name for name in (certificate_name, key_name)))
    except TakeroomError as error:
        actual_code = error.code
    assert actual_code == expected_code


def test_serve_reports_a_mismatched_key_in_one_line(tls_directory, builder, takeroom):
    options = ["--certificate", tls_directory / "server.crt", "--key", tls_directory / "other.key"]
    exit_code, _, stderr = takeroom("serve", builder.project.directory, *options)
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert 'other.key" does not match the first certificate' in stderr
