"""Code that has nothing to gain, and so shows what the rewriting costs. Each function takes an array."""

import math

import numpy as np


def one_operator(x):
    for _ in range(2000):
        x + x


def formula(x):
    for _ in range(2000):
        0.5 * x * x + np.exp(-x) / (1 + x)


def stencil(x):
    x = x.copy()
    for _ in range(2000):
        x[1:-1] += 0.25 * (x[2:] - 2 * x[1:-1] + x[:-2])


def statistics(x):
    for _ in range(2000):
        centred = x - x.mean()
        scaled = centred / np.sqrt((centred**2).sum())
        scaled.max()


def sum_of_floats(x):
    total = 0.0
    for i in range(100_000):
        total += i * 0.5


def collatz(x):
    n = 7**800
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2


def _polynomial(t):
    return 1 + t * (2 + 3 * t)


def short_calls(x):
    for t in x.tolist() * 5000:
        _polynomial(t)


def oscillator(x):
    position, speed = 1.0, 0.0
    for _ in range(30_000):
        force = -math.sin(position) - 0.1 * speed
        speed += 0.01 * force
        position += 0.01 * speed


def single_elements(x):
    x = x.copy()
    for _ in range(2000):
        for i in range(1, len(x)):
            x[i] = 0.5 * x[i - 1] + 0.1


def functions_of_numbers(x):
    total = 0.0
    for t in x.tolist() * 2000:
        total += np.exp(-t) * t**1.5


def generator(x):
    sum(t * t + 1 for t in x.tolist() * 10_000)


ON_ARRAYS = (one_operator, formula, stencil, statistics)
ON_NUMBERS = (sum_of_floats, collatz, short_calls, oscillator, single_elements, functions_of_numbers, generator)
