"""A histogram of the lengths of many trips, on a Dask cluster of worker processes."""

import argparse
import time
from functools import partial
from types import ModuleType

import dask.array as da
import numpy
from distributed import Client, LocalCluster, wait

import fastmath

EARTH_DIAMETER_KM = 12742.0


def distance(np: ModuleType, lat1: da.Array, lon1: da.Array, lat2: da.Array, lon2: da.Array) -> da.Array:
    """The haversine formula, from radians."""
    h = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return EARTH_DIAMETER_KM * np.arcsin(np.sqrt(h))


@fastmath.fuse
def fused_distance(lat1: da.Array, lon1: da.Array, lat2: da.Array, lon2: da.Array) -> da.Array:
    return distance(fastmath, lat1, lon1, lat2, lon2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1 << 24, help="the number of trips")
    trips = parser.parse_args().size

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status pages, on any free port
    )
    with cluster, Client(cluster):
        random = da.random.default_rng(0)
        ends = [random.uniform(-1, 1, trips, chunks=1 << 21).persist() for _ in range(4)]
        wait(ends)

        counts = []
        for np, measure in ((numpy, partial(distance, numpy)), (fastmath, fused_distance)):
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                histogram = np.histogram(measure(*ends), bins=20, range=(0, 20000))[0].compute()
                seconds.append(time.perf_counter() - start)
            counts.append(histogram)
            print(f"{np.__name__}: {min(seconds):.4f} s")
    numpy.testing.assert_allclose(*counts, atol=1)
    print(f"trips for each 1,000 km: {counts[1].tolist()}")


if __name__ == "__main__":
    main()
