"""A self-signed serving certificate. The API server trusts it directly, so there is no CA key to keep."""

import re
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID
from msgspec import Struct

# Another machine's clock may be behind.
_BACKDATED = timedelta(hours=1)
_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n")


class KeyPair(Struct, frozen=True):
    """Both in PEM."""

    certificate: bytes
    key: bytes


def issue(host: str, now: datetime, lifetime: timedelta) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    serial = x509.random_serial_number()
    # Old and new are trusted side by side, and a verifier tells them apart by name.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"podfit {serial:x}")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial)
        .not_valid_before(now - _BACKDATED)
        .not_valid_after(now + lifetime)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return KeyPair(certificate.public_bytes(pem), private)


def is_fit(pair: KeyPair, host: str, now: datetime) -> bool:
    """Whether it is whole, names the host, and has a third of its life left."""
    try:
        certificate = x509.load_pem_x509_certificate(pair.certificate)
        key = serialization.load_pem_private_key(pair.key, None)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.ExtensionNotFound):
        return False
    issued, ends = certificate.not_valid_before_utc + _BACKDATED, certificate.not_valid_after_utc
    return (
        split_bundle(pair.certificate) == [pair.certificate]
        and key.public_key() == certificate.public_key()
        and host in names.get_values_for_type(x509.DNSName)
        and certificate.not_valid_before_utc <= now < ends - (ends - issued) / 3
    )


def split_bundle(bundle: bytes) -> list[bytes]:
    return _PEM_CERTIFICATE.findall(bundle)
