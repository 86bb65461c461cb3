"""Fetches a signed feed from a server of its own, validates and stores it, and makes its widgets.

pyjnius is bundled but not called, since only an app has a Java virtual machine.
"""

import asyncio
from importlib.util import find_spec

import bcrypt
import flet
import pydantic
import sqlalchemy as sql
import yaml
from aiohttp import test_utils, web
from lxml import etree
from nacl.signing import SigningKey

FEED = b"<shop><item name='tea' price='2.5'/><item name='cake' price='4'/></shop>"


class Item(pydantic.BaseModel):
    name: str
    price: float


settings = yaml.load("feed: /feed\npassword: secret", yaml.CSafeLoader)
key, known = SigningKey.generate(), bcrypt.hashpw(b"secret", bcrypt.gensalt(4))


async def serve(request):
    if not bcrypt.checkpw(await request.read(), known):
        raise web.HTTPForbidden
    return web.Response(body=bytes(key.sign(FEED)))


async def fetch():
    app = web.Application()
    app.router.add_post(settings["feed"], serve)
    async with test_utils.TestClient(test_utils.TestServer(app)) as client:
        assert (await client.post(settings["feed"], data="wrong")).status == 403
        return await (await client.post(settings["feed"], data=settings["password"])).read()


feed = etree.fromstring(key.verify_key.verify(asyncio.run(fetch())))
items = [Item.model_validate(dict(element.attrib)) for element in feed]

table = sql.Table(
    "item", sql.MetaData(), sql.Column("name", sql.Text), sql.Column("price", sql.Float)
)
with sql.create_engine("sqlite://").begin() as database:
    table.create(database)
    database.execute(table.insert(), [item.model_dump() for item in items])
    assert database.scalar(sql.select(sql.func.sum(table.c.price))) == 6.5

view = flet.Column([flet.Text(item.name) for item in items])
assert [text.value for text in view.controls] == ["tea", "cake"]
assert find_spec("jnius")
print("the client works")
