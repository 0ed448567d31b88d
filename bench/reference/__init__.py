"""Plain NumPy versions of the kernels, for tests and benchmarks. They share no code with the package.

A matrix is `singles`, of shape (width, 4), and `pairs`, a mapping of columns (i, j) to a (4, 4) table.
"""
