import math

import shapely

left, right = shapely.box(0, 0, 2, 2), shapely.box(1, 1, 3, 3)
assert ((left & right).area, (left | right).area, (left | right).length) == (1, 7, 12)
assert abs(shapely.Point(0, 0).buffer(1, quad_segs=64).area - math.pi) < 1e-3
assert shapely.from_wkt("LINESTRING (0 0, 3 4)").length == 5
assert shapely.contains_xy(left, [1, 5], [1, 5]).tolist() == [True, False]
assert shapely.STRtree([left, right]).query(shapely.Point(2.5, 2.5)).tolist() == [1]

# A C++ exception, which must be caught inside GEOS.
try:
    shapely.from_wkt("POINT (1")
except shapely.errors.ShapelyError as error:
    assert "ParseException" in str(error)
else:
    raise AssertionError("bad text was accepted")
