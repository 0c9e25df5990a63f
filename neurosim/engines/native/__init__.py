"""The native engine: generated Numba kernels, cached on disk."""
