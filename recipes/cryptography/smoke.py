"""Checks test vectors from the standards, then issues a certificate and verifies it."""

import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC

# GCM's specification, test case 2.
sealed = AESGCM(bytes(16)).encrypt(bytes(12), bytes(16), None)
assert sealed.hex() == "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf"

# RFC 6070.
derived = PBKDF2HMAC(hashes.SHA1(), 20, b"salt", 2).derive(b"password")
assert derived.hex() == "ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957"

# RFC 8032, test 1.
seed = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
signature = ed25519.Ed25519PrivateKey.from_private_bytes(seed).sign(b"")
assert signature.hex().startswith("e5564300c360ac729086e2cc806e828a84877f1eb8e5d974")

key = ec.generate_private_key(ec.SECP256R1())
name = x509.Name.from_rfc4514_string("CN=example.test")
start, end = datetime.datetime(2025, 1, 1), datetime.datetime(2035, 1, 1)
issued = x509.CertificateBuilder(name, name, key.public_key(), 7, start, end).sign(
    key, hashes.SHA256()
)
certificate = x509.load_pem_x509_certificate(issued.public_bytes(serialization.Encoding.PEM))
certificate.verify_directly_issued_by(certificate)
assert (certificate.subject, certificate.serial_number) == (name, 7)
