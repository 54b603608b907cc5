"""A vector machine, compiled once by Numba, that runs any expression graph at SIMD speed."""
