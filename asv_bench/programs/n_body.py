"""Astronomy: a star cluster under softened gravity, by leapfrog."""

import numpy as np


def inputs():
    rng = np.random.default_rng(0)
    return rng.normal(size=(1200, 3)), 0.1 * rng.normal(size=(1200, 3)), np.full(1200, 1 / 1200), 6


def accelerations(pos, mass, softening):
    x, y, z = pos[:, 0:1], pos[:, 1:2], pos[:, 2:3]
    dx, dy, dz = x.T - x, y.T - y, z.T - z
    inv_r3 = (dx**2 + dy**2 + dz**2 + softening**2) ** -1.5
    ax = np.sum(dx * inv_r3 * mass, axis=1)
    ay = np.sum(dy * inv_r3 * mass, axis=1)
    az = np.sum(dz * inv_r3 * mass, axis=1)
    return np.stack([ax, ay, az], axis=1)


def run(pos, vel, mass, steps, dt=0.01):
    for _ in range(steps):
        vel = vel + dt * accelerations(pos, mass, 0.1)
        pos = pos + dt * vel
    return pos, vel
