"""NumPy's heavy calls on all cores, with NumPy's bits: sorts, searches, FFTs and random numbers.

Each function takes the arguments of NumPy's, and gives NotImplemented for a call that it leaves to that.
"""
