"""Validates a TLS certificate and key. The server loads them in a thread, where a failure looks like a used port."""

import ssl
from pathlib import Path
from typing import NoReturn

from curation.errors import TakeroomError

_CERTIFICATE_MARKER, _KEY_MARKER = b"CERTIFICATE-----", b"PRIVATE KEY-----"
# OpenSSL's reasons for a different key of the same algorithm, and for a key of another algorithm.
_MISMATCH_REASONS = ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED")


def validate_tls_files(certificate_path: Path | None, key_path: Path | None) -> None:
    """Raise an error with the cause unless both paths are None, or the server can load them."""
    if certificate_path is None and key_path is None:
        return
    if certificate_path is None or key_path is None:
        raise TakeroomError("ui.tls_option_missing", "Give --certificate and --key together.")
    _check_pem_types(certificate_path, key_path)

    def refuse_passphrase() -> NoReturn:
        raise TakeroomError(
            "ui.tls_key_encrypted",
            '--key "{path}" is encrypted. Write a copy without a passphrase: `openssl pkey -in KEY -out NEW_KEY`.',
            path=key_path,
        )

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate_path, key_path, refuse_passphrase)
    except ssl.SSLError as error:
        if error.reason in _MISMATCH_REASONS:
            raise TakeroomError(
                "ui.tls_key_mismatch",
                '--key "{key_path}" does not match the first certificate in --certificate "{certificate_path}". '
                "Use the key that the certificate was issued for, and put the server's certificate first in a chain.",
                key_path=key_path,
                certificate_path=certificate_path,
            ) from error
        raise TakeroomError(
            "ui.tls_files_invalid",
            'OpenSSL cannot load --certificate "{certificate_path}" with --key "{key_path}": {reason}. '
            "Replace the damaged or unsupported file.",
            certificate_path=certificate_path,
            key_path=key_path,
            reason=error.reason or "invalid PEM data",
        ) from error


def _check_pem_types(certificate_path: Path, key_path: Path) -> None:
    certificate_data, key_data = _read_file("--certificate", certificate_path), _read_file("--key", key_path)
    if _CERTIFICATE_MARKER not in certificate_data:
        if _KEY_MARKER in certificate_data and _CERTIFICATE_MARKER in key_data:
            raise TakeroomError(
                "ui.tls_files_swapped",
                '--certificate "{certificate_path}" is a key, and --key "{key_path}" is a certificate. Swap them.',
                certificate_path=certificate_path,
                key_path=key_path,
            )
        raise TakeroomError(
            "ui.tls_certificate_not_pem",
            '--certificate "{path}" contains no PEM certificate. Convert a DER or PFX file with `openssl`.',
            path=certificate_path,
        )
    if _KEY_MARKER not in key_data:
        raise TakeroomError(
            "ui.tls_key_not_pem",
            '--key "{path}" contains no PEM private key. Convert a DER or PFX file with `openssl`.',
            path=key_path,
        )


def _read_file(option: str, path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise TakeroomError(
            "ui.tls_file_unreadable",
            'Cannot read {option} "{path}": {reason}. Name a file that this user may read.',
            option=option,
            path=path,
            reason=error.strerror,
        ) from error
