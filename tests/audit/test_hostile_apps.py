"""A damaged or crafted app gets a verdict, after bounded work."""

import gzip
import random
import tarfile

import pytest
from support.apps import compiled_manifest, make_app, manifest, python_for_android, tarred, zipped
from support.elf_fixtures import ARM64, patch

from wheelforge.audit import audit_wheel
from wheelforge.formats import nested
from wheelforge.formats.android_manifest import ManifestError, read_manifest

IMY, PYBUNDLE = "assets/chaquopy/app.imy", "lib/arm64-v8a/libpybundle.so"


def nest(depth):
    return zipped({"inner": nest(depth - 1)}) if depth else b"text"


def tar_claiming(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("large")
    member.size, member.type = size, kind
    return gzip.compress(tarred({"a": "b"}, "w")[:1024] + member.tobuf(tarfile.GNU_FORMAT))


def mutated(data, chance):
    for _ in range(chance.randint(1, 3)):
        data = patch(data, chance.randrange(len(data)), chance.choice([b"\0", b"\xff" * 4, b"\1"]))
    return data


@pytest.mark.parametrize(
    ("files", "code", "says"),
    [
        (lambda: {IMY: nest(5)}, "too-large", "more than 4 deep"),
        (lambda: {PYBUNDLE: tar_claiming(10**12)}, "too-large", "over the limit"),
        (lambda: {PYBUNDLE: tar_claiming(10**9, tarfile.XHDTYPE)}, "too-large", "a header"),
        (lambda: dict.fromkeys("abc", zipped({"a": bytes(35 * 10**6)})), "too-large", "100"),
        (lambda: {IMY: zipped({"a": "b"})[:-30]}, "unreadable", "app.imy is cut short"),
        (lambda: {IMY: "<html>"}, "unreadable", "not a zip or tar"),
        (
            lambda: {PYBUNDLE: tarred({"a": random.Random(1).randbytes(9999)})[:-99]},
            "unreadable",
            "damaged",
        ),
        (lambda: {IMY: zipped({"../a": "b"})}, "unsafe-archive", "unsafe name"),
        (lambda: {PYBUNDLE: tarred({"/a": "b"})}, "unsafe-archive", "unsafe name"),
        (lambda: {"AndroidManifest.xml": b"\x03\x00\x08\x00"}, "bad-manifest", "cannot be read"),
    ],
)
def test_a_refusal_names_its_cause(files, code, says, tmp_path):
    app = make_app(tmp_path, files())
    (error,) = audit_wheel(app).errors
    assert error.code == code and says in error.message and error.remedy
    assert list(tmp_path.iterdir()) == [app]


def test_the_limits_leave_room(tmp_path, monkeypatch):
    app = make_app(tmp_path, {IMY: nest(4), "assets/data.zip": zipped({"a": "b"})[:-30]})
    assert [(f.severity, f.path) for f in audit_wheel(app).findings] == [
        ("warning", "assets/data.zip")
    ]
    monkeypatch.setattr(nested, "MAX_FILES", 5)
    assert audit_wheel(app).refused


@pytest.mark.parametrize("options", [(), ("--proto-format",)], ids=["binary", "protobuf"])
def test_mutated_manifests(options):
    data, chance, outcomes = compiled_manifest(manifest(28), *options), random.Random(3), set()
    for _ in range(500):
        try:
            outcomes.add(read_manifest(mutated(data, chance), protobuf=bool(options)).min_sdk)
        except ManifestError:
            outcomes.add(None)
    assert outcomes >= {"28", None}


def test_mutated_nested_archives(tmp_path):
    files, chance, seen = (
        python_for_android(ARM64, {"a.so": ARM64.extension()}),
        random.Random(4),
        set(),
    )
    plain = gzip.decompress(files[PYBUNDLE])
    for _ in range(100):
        spoiled = chance.choice([mutated(files[PYBUNDLE], chance), mutated(plain, chance)])
        seen |= audit_wheel(make_app(tmp_path, {**files, PYBUNDLE: spoiled})).codes
    assert "unreadable" in seen
