"""Machine code from a small part of Python: numbers, vectors, raw pointers, loops and branches.

A function is run once, on values that write down what is done to them as LLVM instructions. Only
its branches, loops and assignments need translating, and the rest is ordinary Python.
"""
