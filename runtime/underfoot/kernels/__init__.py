"""Numba kernels. They trust their arguments: the classes that call them check shapes and settings."""
