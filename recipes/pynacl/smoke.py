import hashlib

from nacl import bindings, encoding, hash, public, signing

# RFC 8032, test 1.
seed = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
signature = signing.SigningKey(seed).sign(b"").signature
assert signature.hex().startswith("e5564300c360ac729086e2cc806e828a84877f1eb8e5d974")

# RFC 7748, section 6.1.
secret = bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
assert bindings.crypto_scalarmult_base(secret).hex().startswith("8520f0098930a754748b7ddcb43ef75a")

digest = hash.blake2b(b"abc", 64, encoder=encoding.RawEncoder)
assert digest == hashlib.blake2b(b"abc").digest()

sender, receiver = public.PrivateKey.generate(), public.PrivateKey.generate()
sealed = public.Box(sender, receiver.public_key).encrypt(b"at noon")
assert public.Box(receiver, sender.public_key).decrypt(sealed) == b"at noon"
