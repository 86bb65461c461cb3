# requires: sympy
"""Solves an equation and an integral, in pure Python."""

import sympy

x = sympy.Symbol("x")
roots, area = sympy.solve(x**2 - 5 * x + 6), sympy.integrate(sympy.sin(x), (x, 0, sympy.pi))
print(roots, area)
assert (roots, area) == ([2, 3], 2)
