"""Readies NumPy for calls from finalizers while Python shuts down, when every import fails."""

from .own_numpy import np


def load_numpys_methods() -> None:
    """Calls each method that imports its code at its first call, and keeps that."""
    x = np.ones(1)
    for method in (x.all, x.any, x.sum, x.prod, x.min, x.max, x.mean, x.var, x.std):
        method()
    x.clip(0, 1)
