"""Machine learning: expectation-maximisation for a mixture of Gaussians with diagonal covariances."""

import numpy as np


def inputs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 16)) + rng.integers(0, 4, (20_000, 1))
    return x, x[:12].copy(), 5


def run(x, means, steps):
    variances, weights = np.ones_like(means), np.full(len(means), 1 / len(means))
    for _ in range(steps):
        distances = ((x[:, None, :] - means) ** 2 / variances).sum(axis=2)
        log_p = np.log(weights) - 0.5 * (distances + np.log(2 * np.pi * variances).sum(axis=1))
        p = np.exp(log_p - log_p.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        totals = p.sum(axis=0)
        weights, means = totals / len(x), p.T @ x / totals[:, None]
        variances = p.T @ x**2 / totals[:, None] - means**2 + 1e-6
    return weights, means, variances
