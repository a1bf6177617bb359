"""Numba kernels. They trust their arguments: the classes that call them check shapes and settings.

Whatever Numba implements in Python, it compiles as a function of its own for each type, while the user waits. So
kernels are plain loops, and use

    `empty` and `zeros` from `arrays`      for `np.empty` and `np.zeros`
    `element` from `arrays`                for indexing `array.reshape(-1)`
    `minimum` and `maximum` from `lanes`   for `min` and `max`
    `np.intp(x)` and `x * x`               for `int(x)` and `x ** 2`

They can call `math`, but not NumPy's functions, which `compiler` does not load.
"""
