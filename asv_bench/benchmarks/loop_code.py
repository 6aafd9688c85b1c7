"""Loops that Numba can run as they are written. Each takes a square array, and returns an array or a number."""

import math

import numpy as np


def edit_distance(a):
    x, y = a[0] > 1.5, a[1] > 1.5
    table = np.zeros((len(x) + 1, len(y) + 1), np.int64)
    for i in range(1, len(x) + 1):
        for j in range(1, len(y) + 1):
            swap = table[i - 1, j - 1] + (0 if x[i - 1] == y[j - 1] else 1)
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, swap)
    return table


def relaxation(a):
    u = a.copy()
    for i in range(1, len(u) - 1):
        for j in range(1, len(u) - 1):
            u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


def pair_energy(a):
    x, y, energy = a[0], a[1], 0.0
    for i in range(len(x)):
        for j in range(i):
            dx, dy = x[i] - x[j], y[i] - y[j]
            energy += 1 / math.sqrt(dx * dx + dy * dy)
    return energy


def escape_times(a):
    counts = np.zeros(len(a), np.int64)
    for i in range(len(a)):
        x = y = 0.0
        while counts[i] < 300 and x * x + y * y < 4:
            x, y = x * x - y * y - a[0, i] + 0.9, 2 * x * y + 0.1
            counts[i] += 1
    return counts


def insertion_sort(a):
    x = a[0].copy()
    for i in range(1, len(x)):
        item, j = x[i], i
        while j > 0 and x[j - 1] > item:
            x[j] = x[j - 1]
            j -= 1
        x[j] = item
    return x


def elimination(a):
    u = a + len(a) * np.eye(len(a))
    for k in range(min(len(u), 10)):
        for i in range(k + 1, len(u)):
            u[i, k:] -= u[i, k] / u[k, k] * u[k, k:]
    return u


def distances(a):
    found = np.empty((10, len(a)))
    for i in range(10):
        for j in range(len(a)):
            found[i, j] = np.sqrt(np.sum((a[i] - a[j]) ** 2))
    return found


def substitution(a):
    x = np.zeros(len(a))
    for _ in range(10):
        for i in range(len(a)):
            x[i] = (1 - np.dot(a[i], x) + a[i, i] * x[i]) / (2 * len(a))
    return x


def heat(a):
    u = a.copy()
    for _ in range(100):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return u


def waves(a):
    old, u, new = a.copy(), a.copy(), a.copy()
    for _ in range(100):
        curvature = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        new[1:-1, 1:-1] = 2 * u[1:-1, 1:-1] - old[1:-1, 1:-1] + 0.1 * curvature
        old, u, new = u, new, old
    return u


#: The functions of each kind, and the sides of their arrays.
KINDS = {
    "elements": ((edit_distance, relaxation, pair_energy, escape_times, insertion_sort), (300,)),
    "slices": ((elimination, distances, substitution), (10, 100, 1000)),
    "stencils": ((heat, waves), (40, 128, 256)),
}
