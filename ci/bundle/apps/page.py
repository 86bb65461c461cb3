# requires: babel jinja2 protobuf pygments
"""Renders a page, through data files, plug-in tables, package metadata and a namespace package."""

import datetime
import importlib.metadata

import jinja2
from babel.dates import format_date
from google.protobuf.timestamp_pb2 import Timestamp
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

day = Timestamp(seconds=86400).ToDatetime(datetime.UTC).date()
page = jinja2.Template("{{ day }} {{ code }}").render(
    day=format_date(day, "long", locale="de"),
    code=highlight("x = 1", get_lexer_by_name("python"), HtmlFormatter()),
)
print(page, importlib.metadata.version("pygments"))
assert page.startswith("2. Januar 1970") and '<span class="mi">1</span>' in page
