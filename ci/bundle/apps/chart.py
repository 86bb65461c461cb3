# requires: pandas matplotlib
"""Reads a table, sums it by month, and draws the sums as a PNG."""

import hashlib
import io

import matplotlib
import pandas as pd

matplotlib.use("agg")
TABLE = "day,steps\n2026-01-05,4200\n2026-01-20,8100\n2026-02-02,6400\n2026-03-11,9900\n"

frame = pd.read_csv(io.StringIO(TABLE), parse_dates=["day"])
months = frame.groupby(frame["day"].dt.month)["steps"].sum()
picture = io.BytesIO()
months.plot.bar(title="Steps").figure.savefig(picture, format="png")
print(months.tolist(), hashlib.sha256(picture.getvalue()).hexdigest()[:16])
assert months.tolist() == [12300, 6400, 9900] and picture.getvalue().startswith(b"\x89PNG")
