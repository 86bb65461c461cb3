"""Validates measurements, fits a line to them, and saves the chart as a JPEG."""

import io

import numpy as np
import pandas as pd
import pydantic
from matplotlib.figure import Figure
from PIL import Image

assert (np.__version__, Image.__version__, pd.__version__) == ("1.26.4", "10.4.0", "2.2.3")


class Reading(pydantic.BaseModel):
    day: int
    level: float


rows = [Reading(day=str(day), level=2 * day + error) for day in range(5) for error in (0, 2)]
means = pd.DataFrame(row.model_dump() for row in rows).groupby("day")["level"].mean()
np.testing.assert_allclose(np.polyfit(means.index, means, 1), [2, 1])

figure = Figure(figsize=(2, 1), dpi=100)
figure.subplots().plot(means)
figure.savefig(stream := io.BytesIO(), format="jpeg")
assert (Image.open(stream).format, Image.open(stream).size) == ("JPEG", (200, 100))
print("the data app works")
