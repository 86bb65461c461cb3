import markupsafe
from markupsafe import _speedups

# Before 3.0 the whole of escape() was in C.
escape = getattr(_speedups, "_escape_inner", None) or _speedups.escape

# One string for each of the three widths that the C code handles separately.
for letter in ("e", "\N{EURO SIGN}", "\N{SNAKE}"):
    escaped = escape(f"<{letter} a='1'>&\"")
    assert escaped == f"&lt;{letter} a=&#39;1&#39;&gt;&amp;&#34;", escaped

assert getattr(markupsafe, escape.__name__) is escape
assert markupsafe.Markup("<b>{}</b>").format("1 < 2") == "<b>1 &lt; 2</b>"
