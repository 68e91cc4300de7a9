"""A node's keys: Ed25519 to sign entries, and a P-256 certificate for TLS, since gRPC refuses Ed25519 there.

The certificate carries the signing key and that key's signature over the TLS key, as libp2p's certificates do. So a
certificate names exactly one node, whoever passes it on.

`cryptography` takes 10 MB and is imported where it is used, since a node without peers has no use for it.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from nacl.signing import SigningKey, VerifyKey

from ck_node.machine.errors import CkError
from ck_node.machine.home import Home, write_atomically

if TYPE_CHECKING:
    from cryptography import x509

_BINDING = b"ck-node certificate\0"
_BINDING_URI = "ck-node:"


@dataclass(frozen=True)
class Identity:
    key: SigningKey
    certificate: bytes  # DER
    tls_key: bytes  # PEM

    @property
    def node(self) -> bytes:
        return bytes(self.key.verify_key)

    @classmethod
    def generate(cls, key: SigningKey | None = None) -> Self:
        from cryptography import x509
        from cryptography.hazmat.primitives import hashes
        from cryptography.hazmat.primitives.asymmetric import ec
        from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

        key = key or SigningKey.generate()
        node = bytes(key.verify_key)
        tls = ec.generate_private_key(ec.SECP256R1())
        public = tls.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        binding = _BINDING_URI + (node + key.sign(_BINDING + public).signature).hex()
        names: list[x509.GeneralName] = [x509.DNSName(tls_name(node)), x509.UniformResourceIdentifier(binding)]
        # Without this usage a pinned certificate could issue others, whatever its constraints say.
        signs_only = x509.KeyUsage(True, False, False, False, False, False, False, False, False)
        certificate = (
            x509.CertificateBuilder(_subject(node), _subject(node), tls.public_key(), x509.random_serial_number())
            .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))  # membership decides, never a clock
            .not_valid_after(datetime(2999, 1, 1, tzinfo=UTC))
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(signs_only, critical=True)
            .sign(tls, hashes.SHA256())
        )
        pem = tls.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return cls(key, certificate.public_bytes(Encoding.DER), pem)

    @classmethod
    def load(cls, home: Home) -> Self:
        """This node's identity, made on first use."""
        if not home.identity.exists():
            new = cls.generate()
            saved = {"key": bytes(new.key).hex(), "certificate": new.certificate.hex(), "tls_key": new.tls_key.decode()}
            write_atomically(home.identity, json.dumps(saved).encode())
        try:
            saved = json.loads(home.identity.read_bytes())
            key = SigningKey(bytes.fromhex(saved["key"]))
            return cls(key, bytes.fromhex(saved["certificate"]), saved["tls_key"].encode())
        except (ValueError, KeyError, TypeError) as error:
            raise CkError(f"{home.identity} is damaged; run `ck-node restore FILE` with a backup") from error


def tls_name(node: bytes) -> str:
    return f"{node[:16].hex()}.ck-node.invalid"


def _subject(node: bytes) -> "x509.Name":
    from cryptography import x509

    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, node.hex())])  # pins need distinct subjects


@lru_cache(maxsize=4096)
def node_of(certificate: bytes) -> bytes | None:
    """The node that a DER certificate is bound to, or None if the binding does not hold."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    try:
        parsed = x509.load_der_x509_certificate(certificate)
        names = parsed.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        (uri,) = names.get_values_for_type(x509.UniformResourceIdentifier)
        binding = bytes.fromhex(uri.removeprefix(_BINDING_URI))
        node, public = binding[:32], parsed.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        VerifyKey(node).verify(_BINDING + public, binding[32:])
        issues = parsed.extensions.get_extension_for_class(x509.KeyUsage).value.key_cert_sign
        named = parsed.subject == _subject(node) and names.get_values_for_type(x509.DNSName) == [tls_name(node)]
        return node if named and not issues else None
    except Exception:  # malformed certificates raise errors of many unrelated classes
        return None
