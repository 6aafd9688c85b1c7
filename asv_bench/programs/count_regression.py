"""Biostatistics: the negative binomial likelihood of gene counts, and its gradient."""

import numpy as np
from scipy.special import digamma, gammaln


def inputs():
    rng = np.random.default_rng(0)
    return rng.negative_binomial(5, 0.2, (8000, 60)).astype(float), rng.uniform(0.5, 2, 60), 4


def likelihood(counts, size_factors, log_mean, r):
    mu = np.exp(log_mean)[:, None] * size_factors
    terms = gammaln(counts + r) - gammaln(r) - gammaln(counts + 1) + r * np.log(r / (r + mu))
    terms = terms + counts * np.log(mu / (r + mu))
    by_mean = np.mean(r * (counts - mu) / (r + mu), axis=1)
    by_r = np.mean(digamma(counts + r) - digamma(r) + np.log(r / (r + mu)) + (mu - counts) / (r + mu), axis=1)
    return terms.sum(axis=1), by_mean, by_r


def run(counts, size_factors, steps):
    log_mean, r = np.log(counts.mean(axis=1)), np.ones((counts.shape[0], 1))
    for _ in range(steps):
        value, by_mean, by_r = likelihood(counts, size_factors, log_mean, r)
        log_mean = log_mean + 0.1 * by_mean
        r = r * np.exp(by_r[:, None])
    return value, log_mean, r
