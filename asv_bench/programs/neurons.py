"""Neuroscience: a population of Hodgkin-Huxley neurons, as a class."""

import numpy as np


class Population:
    def __init__(self, count):
        self.v = np.full(count, -65.0)
        self.m, self.h, self.n = np.full(count, 0.05), np.full(count, 0.6), np.full(count, 0.32)

    def step(self, current, dt):
        v = self.v
        alpha_m = 0.1 * (v + 40) / (1 - np.exp(-(v + 40) / 10))
        beta_m = 4 * np.exp(-(v + 65) / 18)
        alpha_h = 0.07 * np.exp(-(v + 65) / 20)
        beta_h = 1 / (1 + np.exp(-(v + 35) / 10))
        alpha_n = 0.01 * (v + 55) / (1 - np.exp(-(v + 55) / 10))
        beta_n = 0.125 * np.exp(-(v + 65) / 80)
        self.m += dt * (alpha_m * (1 - self.m) - beta_m * self.m)
        self.h += dt * (alpha_h * (1 - self.h) - beta_h * self.h)
        self.n += dt * (alpha_n * (1 - self.n) - beta_n * self.n)
        leak = 120 * self.m**3 * self.h * (v - 50) + 36 * self.n**4 * (v + 77) + 0.3 * (v + 54.4)
        self.v = v + dt * (current - leak)


def inputs():
    return np.random.default_rng(0).uniform(0, 15, 100_000), 50


def run(current, steps):
    population = Population(len(current))
    for _ in range(steps):
        population.step(current, 0.01)
    return population.v, population.m
