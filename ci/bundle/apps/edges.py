# requires: scikit-image
"""Finds the edges of a square, through scikit-image's lazily loaded modules."""

import numpy as np
import skimage as ski

image = np.zeros((32, 32))
image[8:24, 8:24] = 1
edges = ski.filters.sobel(ski.filters.gaussian(image))
outline = edges > ski.filters.threshold_otsu(edges)
print(int(outline.sum()))
assert outline[8, 16] and not outline[16, 16]
