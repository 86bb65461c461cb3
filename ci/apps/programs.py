"""A piece of each program's own work, with a known answer. It runs on the target."""

import asyncio
import io
import os
import tempfile
import threading
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module as load
from pathlib import Path

PLAYLIST = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXTINF:1,\nb.ts\n#EXT-X-ENDLIST\n"
PAGES = {
    "/": b"<title>Tea</title><a href='/b.ts'>next</a>",
    "/film.m3u8": PLAYLIST,
    "/a.ts": b"first ",
    "/b.ts": b"second",
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(PAGES[self.path])))
        self.end_headers()
        self.wfile.write(PAGES[self.path])


def _site():
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def _scratch(name):
    return Path(tempfile.mkdtemp(), name)


def datasette():
    client = load("datasette.app").Datasette(memory=True).client
    query = client.get("/_memory.json?sql=select+6*7&_shape=arrays", follow_redirects=True)
    assert asyncio.run(query).json()["rows"] == [[42]]


def esptool():
    part, merged = _scratch("part.bin"), _scratch("merged.bin")
    part.write_bytes(b"tea!")
    load("esptool").main(["--chip", "esp32", "merge-bin", "-o", str(merged), "0x4", str(part)])
    assert merged.read_bytes() == b"\xff\xff\xff\xfftea!"


def glances():
    memory = load("glances.plugins.mem").MemPlugin(
        Namespace(disable_mem=False, disable_history=True)
    )
    memory.update()
    assert memory.get_raw()["total"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def httpie():
    saved = _scratch("body")
    environment = load("httpie.context").Environment(config_dir=saved.parent)
    (saved.parent / "config.json").write_text('{"disable_update_warnings": true}')
    arguments = ["http", "--ignore-stdin", "--body", "--output", str(saved), f"{_site()}/a.ts"]
    assert load("httpie.core").main(arguments, environment) == 0
    assert saved.read_bytes() == b"first "


def magic_wormhole():
    load("wormhole.cli.cli")
    ours, theirs = (load("spake2").SPAKE2_Symmetric(b"7-tea-cake") for _ in range(2))
    sent, received = ours.start(), theirs.start()
    keys = load("wormhole._key")
    sealed = keys.encrypt_data(ours.finish(received), b"hello")
    assert keys.decrypt_data(theirs.finish(sent), sealed) == b"hello"


def meshtastic():
    load("meshtastic.__main__")
    packet = load("meshtastic.protobuf.mesh_pb2").Data(portnum=1, payload=b"hi")
    assert packet.SerializeToString() == b"\x08\x01\x12\x02hi"


def pdfplumber():
    document = (
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 72 72]/Contents 4 0 R"
        b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        b"4 0 obj<</Length 29>>stream\nBT /F 9 Tf 9 9 Td (Tea) Tj ET\nendstream endobj\n"
        b"trailer<</Root 1 0 R>>\n"
    )
    (page,) = load("pdfplumber").open(io.BytesIO(document)).pages
    assert page.extract_text() == "Tea"
    assert page.to_image(resolution=72).original.size == (72, 72)


def scrapy():
    found = []

    class Spider(load("scrapy").Spider):
        name, start_urls = "tea", (f"{_site()}/",)

        def parse(self, response):
            found.append(load("scrapy").Selector(text=response.text).css("title::text").get())

    process = load("scrapy.crawler").CrawlerProcess({"TELNETCONSOLE_ENABLED": False})
    process.crawl(Spider)
    process.start()
    assert found == ["Tea"]


def streamlink():
    with load("streamlink").streams(f"hls://{_site()}/film.m3u8")["best"].open() as stream:
        assert b"".join(iter(lambda: stream.read(99), b"")) == b"first second"


def yt_dlp():
    saved = _scratch("film.ts")
    with load("yt_dlp").YoutubeDL({"outtmpl": str(saved), "fixup": "never"}) as downloader:
        assert downloader.download([f"{_site()}/film.m3u8"]) == 0
    assert saved.read_bytes() == b"first second"
