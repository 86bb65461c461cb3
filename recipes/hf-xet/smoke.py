import contextlib
import hashlib
import http.server
import os
import ssl
import tempfile
import threading
from importlib.metadata import version
from pathlib import Path

# Self-signed for 127.0.0.1, by the Ed25519 key whose seed is all zeros.
CERTIFICATE = """\
-----BEGIN CERTIFICATE-----
MIIBEzCBxqADAgECAgEBMAUGAytlcDATMREwDwYDVQQDDAhsb29wYmFjazAgFw0y
MDAxMDEwMDAwMDBaGA8yMTIwMDEwMTAwMDAwMFowEzERMA8GA1UEAwwIbG9vcGJh
Y2swKjAFBgMrZXADIQA7aie8zrakLWKjqNAqbw1zZTIVdx3iQ6Y6wEihi1naKaM9
MDswDwYDVR0RBAgwBocEfwAAATAJBgNVHRMEAjAAMB0GA1UdDgQWBBSMMMl+f9VG
DOO5YttM11h57s2KvTAFBgMrZXADQQAdQ78JP9T9H2+38R7YhQjMVLRGxZS0Cy9N
9LfWjmuEy6Vp6UVJjlR8qgz1/xFsLpSPn8O1fsJG4d8frhNVFVQC
-----END CERTIFICATE-----
"""
KEY = bytes.fromhex("302e020100300506032b657004220420") + bytes(32)
# What the published x86_64 wheel gives.
HASH = "636ac8282a78ad50adcf8ae1400aff2e973ebd5136cabf548574882c33238589"

scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
folder = Path(scratch.name)
identity = folder / "identity.pem"
identity.write_text(
    CERTIFICATE + ssl.DER_cert_to_PEM_cert(KEY).replace("CERTIFICATE", "PRIVATE KEY")
)
os.environ.update(HF_HOME=str(folder), SSL_CERT_FILE=str(identity), NO_PROXY="127.0.0.1")

import hf_xet  # noqa: E402 (it reads the environment as it loads)


def download(name, endpoint):
    wanted = hf_xet.PyXetDownloadInfo(str(folder / name), HASH, len(content))
    hf_xet.download_files([wanted], endpoint, None, None, None)
    return (folder / name).read_bytes()


# From 1.4 a folder can be the store. Bytes are cut up, hashed, compressed and put together again.
content = hashlib.shake_128(b"wheel").digest(200_000) + bytes(100_000)
if [int(part) for part in version("hf-xet").split(".")[:2]] >= [1, 4]:
    store = f"local://{folder}/store"
    (stored,) = hf_xet.upload_bytes([content], store, None, None, None, None)
    assert stored.hash == HASH, stored.hash
    assert download("copy", store) == content

asked = []


class Refusal(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        asked.append(self.path)
        self.send_error(403)


# A request arrives only if the client could verify the certificate.
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(identity)
server = http.server.HTTPServer(("127.0.0.1", 0), Refusal)
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
with contextlib.suppress(RuntimeError, OSError):
    download("refused", f"https://127.0.0.1:{server.server_port}")
assert any(HASH in path for path in asked), asked
