"""Epidemiology: an SIR model of 16 age groups, by Runge-Kutta. Its arrays are tiny."""

import numpy as np


def inputs():
    return np.random.default_rng(0).uniform(0, 0.04, (16, 16)), 3000


def slopes(s, i, contacts):
    infections = s * (contacts @ i)
    return -infections, infections - 0.1 * i


def run(contacts, steps, dt=0.05):
    s, i = np.full(16, 0.999), np.full(16, 0.001)
    for _ in range(steps):
        s1, i1 = slopes(s, i, contacts)
        s2, i2 = slopes(s + dt / 2 * s1, i + dt / 2 * i1, contacts)
        s3, i3 = slopes(s + dt / 2 * s2, i + dt / 2 * i2, contacts)
        s4, i4 = slopes(s + dt * s3, i + dt * i3, contacts)
        s = s + dt / 6 * (s1 + 2 * s2 + 2 * s3 + s4)
        i = i + dt / 6 * (i1 + 2 * i2 + 2 * i3 + i4)
    return s, i
