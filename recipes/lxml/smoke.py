from lxml import etree, html, objectify

ORDER = "<order><item price='2.5'>tea</item><item price='4'>咖啡</item></order>"
STYLE = """<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform"
    xmlns:math="http://exslt.org/math">
  <output method="text"/>
  <template match="/"><value-of select="math:max(//@price)"/></template>
</stylesheet>"""
SCHEMA = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="count" type="xs:integer"/>
</xs:schema>"""

order = etree.fromstring(ORDER)
assert order.xpath("sum(item/@price)") == 6.5
assert str(etree.XSLT(etree.fromstring(STYLE))(order)) == "4"
assert objectify.fromstring("<a><b>20</b></a>").b + 1 == 21
assert html.fromstring("<ul><li>one<li>two &amp; three</ul>").text_content() == "onetwo & three"

schema = etree.XMLSchema(etree.fromstring(SCHEMA))
assert [schema(etree.fromstring(f"<count>{each}</count>")) for each in ("3", "x")] == [True, False]

# These go through iconv. What an encoding lacks must come out as a character reference.
for encoding, text in (("Shift_JIS", "日本語"), ("GBK", "中文"), ("KOI8-R", "мир")):
    document = f"<?xml version='1.0' encoding='{encoding}'?><a>{text}</a>".encode(encoding)
    assert etree.fromstring(document).text == text, encoding
written = etree.tostring(etree.fromstring("<a>я咖</a>"), encoding="KOI8-R").decode("KOI8-R")
assert written.endswith(("<a>я&#21654;</a>", "<a>я&#x5496;</a>")), written
