"""TLS credentials that are made for one run and shared by its scheduler, client and queue workers.

Queue workers read their key from a folder under .snakemake/ that only its owner can open, and that is removed
when the run ends.
"""

import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from distributed import Security

# Dask's `Security.temporary` is valid from this second on, so a node whose clock is behind rejects it.
CLOCK_TOLERANCE = timedelta(days=1)
LIFETIME = timedelta(days=365)


class QueueSecurity(Security):
    """Gives workers their credentials as quoted paths, which dask-jobqueue pastes into a shell script."""

    def __init__(self, folder: Path) -> None:
        key, certificate = _self_signed()
        roles = ("client", "scheduler", "worker")
        super().__init__(
            require_encryption=True,
            tls_ca_file=certificate,
            **{f"tls_{role}_cert": certificate for role in roles},
            **{f"tls_{role}_key": key for role in roles},
        )
        self.worker_files = {}
        for part, text in {"ca_file": certificate, "cert": certificate, "key": key}.items():
            path = folder / f"{part}.pem"
            path.touch(mode=0o600)
            path.write_text(text)
            self.worker_files[part] = shlex.quote(str(path))

    def get_tls_config_for_role(self, role: str) -> dict[str, Any]:
        return self.worker_files if role == "worker" else super().get_tls_config_for_role(role)


def _self_signed() -> tuple[str, str]:
    """Return a new private key and its certificate, as PEM text."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    name = x509.Name.from_rfc4514_string("CN=snakemake-dask")
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - CLOCK_TOLERANCE,
        not_valid_after=now + LIFETIME,
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private.decode(), certificate.public_bytes(pem).decode()
