"""Statistical physics: checkerboard Metropolis sweeps of the Ising model, with the random numbers given."""

import numpy as np


def inputs():
    rng = np.random.default_rng(0)
    return rng.choice([-1, 1], (700, 700)), rng.random((16, 700, 700)), 0.44


def run(spins, noise, beta):
    i, j = np.indices(spins.shape)
    colour = (i + j) % 2
    for sweep in range(len(noise)):
        field = np.roll(spins, 1, 0) + np.roll(spins, -1, 0) + np.roll(spins, 1, 1) + np.roll(spins, -1, 1)
        flips = (noise[sweep] < np.exp(-2 * beta * spins * field)) & (colour == sweep % 2)
        spins = np.where(flips, -spins, spins)
    return spins, spins.mean()
