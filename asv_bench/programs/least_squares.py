"""Econometrics: a bootstrap of a regression. Its time is in indexing, matrix products and a sort."""

import numpy as np


def inputs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 20))
    return x, x.sum(axis=1) + rng.normal(size=40_000), rng.integers(0, 40_000, (25, 40_000))


def run(x, y, samples):
    fits = []
    for rows in samples:
        a, b = x[rows], y[rows]
        fits.append(np.linalg.solve(a.T @ a, a.T @ b))
    return (np.sort(np.stack(fits), axis=0),)
