"""Geography: the nearest station to each address, and a mean temperature weighted by distance."""

import numpy as np


def inputs():
    rng = np.random.default_rng(0)
    return *rng.uniform(40, 55, (2, 12_000)), *rng.uniform(40, 55, (2, 400)), rng.normal(12, 4, 400)


def haversine(lat1, lon1, lat2, lon2):
    lat1, lon1, lat2, lon2 = np.radians(lat1), np.radians(lon1), np.radians(lat2), np.radians(lon2)
    a = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(a))


def run(lat, lon, station_lat, station_lon, temperature):
    km = haversine(lat[:, None], lon[:, None], station_lat, station_lon)
    weights = 1 / (km + 1) ** 2
    return km.argmin(axis=1), (weights * temperature).sum(axis=1) / weights.sum(axis=1)
