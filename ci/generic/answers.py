"""A known answer from each package that needs no recipe. These run on the target.

Where a package would quietly fall back to Python, its compiled module is imported by name.
"""

import asyncio
import json
from importlib import import_module as load

DOCUMENT = {"name": "Zoë", "sizes": [1, 2.5, None]}
TEXT = b"wheel " * 1000


def aiohttp():
    web, testing = load("aiohttp.web"), load("aiohttp.test_utils")
    load("aiohttp._http_parser")

    async def double(request):
        return web.json_response(2 * await request.json())

    async def ask():
        app = web.Application()
        app.router.add_post("/", double)
        async with testing.TestClient(testing.TestServer(app)) as client:
            return await (await client.post("/", json=21)).json()

    assert asyncio.run(ask()) == 42


def argon2_cffi_bindings():
    module = load("_argon2_cffi_bindings")
    out = module.ffi.new("uint8_t[32]")
    arguments = (b"password", 8, b"somesalt", 8, out, 32, module.ffi.NULL, 0)
    assert module.lib.argon2_hash(2, 256, 1, *arguments, module.lib.Argon2_i, 0x13) == 0
    assert bytes(out).hex().startswith("89e9029f4637b295beb027056a7336c4")  # the reference's tests


def bcrypt():
    known = b"$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW"  # Openwall's tests
    assert load("bcrypt").hashpw(b"U*U", known[:29]) == known


def bitarray():
    bits = load("bitarray").bitarray
    assert (bits("11001010") ^ bits("00001111")).tobytes() == b"\xc5"


def brotli():
    module = load("brotli")
    assert len(packed := module.compress(TEXT)) < 50 and module.decompress(packed) == TEXT


def contourpy():
    (line,) = load("contourpy").contour_generator(z=[[0, 2], [0, 2]]).lines(1)
    assert sorted(line.tolist()) == [[0.5, 0], [0.5, 1]]


def coverage():
    load("coverage.tracer")
    data = load("coverage").CoverageData(no_disk=True)
    data.add_lines({"a.py": [1, 3]})
    assert sorted(data.lines("a.py")) == [1, 3]


def frozenlist():
    (items := load("frozenlist").FrozenList([1, 2])).freeze()
    assert items.frozen and hash(items) == hash((1, 2))


def greenlet():
    module = load("greenlet")
    main = module.getcurrent()
    other = module.greenlet(lambda n: main.switch(n + 1) * 2)
    assert (other.switch(1), other.switch(21)) == (2, 42)


def jiter():
    assert load("jiter").from_json(json.dumps(DOCUMENT).encode()) == DOCUMENT


def kiwisolver():
    module = load("kiwisolver")
    x, y, solver = module.Variable(), module.Variable(), module.Solver()
    solver.addConstraint(x + y == 10)
    solver.addConstraint(x - y == 4)
    solver.updateVariables()
    assert (x.value(), y.value()) == (7, 3)


def lz4():
    module = load("lz4.frame")
    assert len(packed := module.compress(TEXT)) < 100 and module.decompress(packed) == TEXT


def mapbox_earcut():
    array = load("numpy").array
    square = array([[0, 0], [1, 0], [1, 1], [0, 1]], "f8")
    assert len(load("mapbox_earcut").triangulate_float64(square, array([4], "u4"))) == 6


def mmh3():
    assert load("mmh3").hash("foo") == -156908512


def msgpack():
    assert load("msgpack._cmsgpack").Packer().pack({"a": [1, -1]}) == b"\x81\xa1a\x92\x01\xff"


def msgspec():
    module = load("msgspec")
    point = module.defstruct("Point", [("x", int), ("y", float)])
    assert module.json.decode(b'{"x": 1, "y": 2.5}', type=point) == point(1, 2.5)


def multidict():
    assert load("multidict._multidict").CIMultiDict([("A", 1), ("a", 2)]).getall("a") == [1, 2]


def propcache():
    cached = load("propcache").cached_property(lambda _: object())
    holder = type("Holder", (), {"value": cached})()
    assert holder.value is holder.value


def protobuf():
    assert load("google.protobuf.wrappers_pb2").Int32Value(value=150).SerializeToString() == (
        b"\x08\x96\x01"
    )


def pycryptodome(package="Crypto"):
    aes = load(f"{package}.Cipher.AES")
    cipher = aes.new(bytes(range(16)), aes.MODE_ECB)  # FIPS 197, C.1
    assert cipher.encrypt(bytes(range(0, 256, 17))).hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"


def pycryptodomex():
    pycryptodome("Cryptodome")


def pymongo():
    bson = load("bson")
    assert bson.has_c() and bson.encode({"a": 1}) == b"\x0c\0\0\0\x10a\0\x01\0\0\0\0"


def pyzmq():
    zmq = load("zmq")
    with zmq.Context() as context, context.socket(zmq.PULL) as pull:
        port = pull.bind_to_random_port("tcp://127.0.0.1")
        with context.socket(zmq.PUSH) as push:
            push.connect(f"tcp://127.0.0.1:{port}")
            push.send(TEXT)
            assert pull.recv() == TEXT


def rapidfuzz():
    load("rapidfuzz.fuzz_cpp")
    assert load("rapidfuzz.distance").Levenshtein.distance("kitten", "sitting") == 3


def regex():
    assert load("regex").findall(r"\p{Greek}+|(?:colour){e<=1}", "αβ color")[0] == "αβ"


def rpds_py():
    before = load("rpds").HashTrieMap({"a": 1})
    assert (dict(before.insert("b", 2)), dict(before)) == ({"a": 1, "b": 2}, {"a": 1})


def safetensors():
    header = json.dumps({"w": {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]}}).encode()
    file = len(header).to_bytes(8, "little") + header + b"\x07\x09"
    ((name, tensor),) = load("safetensors").deserialize(file)
    assert (name, tensor["shape"], bytes(tensor["data"])) == ("w", [2], b"\x07\x09")


def simplejson():
    load("simplejson._speedups")
    assert load("simplejson").loads(json.dumps(DOCUMENT)) == DOCUMENT


def sqlalchemy():
    sql = load("sqlalchemy")
    with sql.create_engine("sqlite://").connect() as connection:
        assert connection.scalar(sql.select(sql.literal(6) * 7)) == 42


def tiktoken():
    ranks = {**{bytes([n]): n for n in range(256)}, b"ab": 256}
    encoding = load("tiktoken").Encoding(
        "tiny", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={}
    )
    assert encoding.encode("abc ab") == [256, 99, 32, 256]


def tornado():
    masked = load("tornado.speedups").websocket_mask(bytes.fromhex("37fa213d"), b"Hello")
    assert masked.hex() == "7f9f4d5158"  # RFC 6455, 5.7


def ujson():
    assert load("ujson").loads(json.dumps(DOCUMENT)) == DOCUMENT


def websockets():
    frames = load("websockets.frames")
    assert frames.Frame(frames.Opcode.TEXT, b"Hello").serialize(mask=False) == b"\x81\x05Hello"


def wrapt():
    assert load("wrapt._wrappers").ObjectProxy(20) + 22 == 42


def xxhash():
    assert load("xxhash").xxh64(b"").hexdigest() == "ef46db3751d8e999"


def yarl():
    assert str(load("yarl").URL("http://example.test/a/../é") % {"q": "a b"}) == (
        "http://example.test/%C3%A9?q=a+b"
    )


def zope_interface():
    module = load("zope.interface")
    load("zope.interface._zope_interface_coptimizations")
    marker = type(module.Interface)("IMarker")
    marked = module.implementer(marker)(type("Marked", (), {}))
    assert marker.providedBy(marked()) and not marker.providedBy(object())


def zstandard():
    module = load("zstandard")
    packed = module.compress(TEXT)
    assert packed.startswith(b"\x28\xb5\x2f\xfd") and module.decompress(packed) == TEXT
