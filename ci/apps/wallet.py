"""Derives a key, signs a payment, encrypts the wallet and draws the address as a QR code."""

import hashlib

import certifi
import dns.message
import ecdsa
import jsonrpclib
import pyaes
import qrcode
import requests
import stem.control
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from google.protobuf.wrappers_pb2 import UInt64Value

# The public key of the secret 1 is the curve's generator.
key = ecdsa.SigningKey.from_secret_exponent(1, ecdsa.SECP256k1, hashlib.sha256)
public = key.verifying_key.to_string("compressed")
assert public.hex().startswith("0279be667ef9dcbbac55a06295ce870b07")

payment = UInt64Value(value=150).SerializeToString()
assert payment == b"\x08\x96\x01"
signature = key.sign_deterministic(payment, sigencode=ecdsa.util.sigencode_der)
verifier = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256K1(), public)
verifier.verify(signature, payment, ec.ECDSA(hashes.SHA256()))

password, start = hashlib.sha256(b"password").digest(), bytes(16)
stored = Cipher(algorithms.AES(password), modes.CBC(start)).encryptor().update(b"sixteen byte key")
assert pyaes.AESModeOfOperationCBC(password, start).decrypt(stored) == b"sixteen byte key"

code = qrcode.QRCode(border=0)
code.add_data("WALLET")
assert len(code.get_matrix()) == 21

assert len(x509.load_pem_x509_certificates(certifi.contents().encode())) > 50

call = jsonrpclib.dumps(["address"], "get_balance", rpcid=1)
assert jsonrpclib.loads(requests.Request("POST", "http://a.test", data=call).prepare().body)["id"]
query = dns.message.make_query("pay.example.test", "TXT")
assert dns.message.from_wire(query.to_wire()) == query
assert stem.control.Controller
print("the wallet works")
