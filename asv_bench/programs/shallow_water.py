"""Oceanography: the shallow-water equations on a staggered grid."""

import numpy as np


def inputs():
    x = np.linspace(-1, 1, 600)
    return 100 + np.exp(-(x[:, None] ** 2 + x**2) / 0.02), 40


def run(h, steps, g=9.81, f=1e-4, dx=2e3, dt=20.0):
    h = h.copy()
    u, v = np.zeros_like(h), np.zeros_like(h)
    for _ in range(steps):
        u[:-1, :] += dt * (f * v[:-1, :] - g * (h[1:, :] - h[:-1, :]) / dx)
        v[:, :-1] += dt * (-f * u[:, :-1] - g * (h[:, 1:] - h[:, :-1]) / dx)
        flux_x = u[:-1, :] * 0.5 * (h[1:, :] + h[:-1, :])
        flux_y = v[:, :-1] * 0.5 * (h[:, 1:] + h[:, :-1])
        h[1:-1, 1:-1] -= dt / dx * (flux_x[1:, 1:-1] - flux_x[:-1, 1:-1] + flux_y[1:-1, 1:] - flux_y[1:-1, :-1])
    return h, u, v
