from datetime import date

import orjson

document = {"name": "Zoë", "sizes": [1, 2.5, None], "large": 2**63}
text = '{"name":"Zoë","sizes":[1,2.5,null],"large":9223372036854775808}'
assert orjson.dumps(document).decode() == text
assert orjson.loads(text) == document
assert orjson.dumps(date(2020, 2, 29)) == b'"2020-02-29"'
try:
    orjson.loads("[1,")
except orjson.JSONDecodeError as error:
    assert error.pos == 3
else:
    raise AssertionError("broken JSON was read")
