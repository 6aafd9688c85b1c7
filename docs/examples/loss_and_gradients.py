"""The logistic loss of a batch of logits, its gradient, and a histogram of the gradient's magnitudes."""

import argparse
import timeit

import numpy as np

import fastmath as fm

BINS = 20


def with_numpy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    loss = (np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - labels * logits).mean()
    gradient = (1 / (1 + np.exp(-logits)) - labels) / logits.size
    counts, _ = np.histogram(np.log(np.maximum(np.abs(gradient), 1e-12)), BINS)
    return loss, gradient, counts


@fm.fuse
def logistic_loss(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (fm.softplus(logits) - labels * logits).mean()


def with_fastmath(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    loss, pullback = fm.vjp(logistic_loss, logits, labels)
    gradient, _ = pullback(1.0)
    _, counts = fm.self_binning_histogram(
        gradient, num_bins=BINS, bin_spacing="logarithmic", logspace_start=1e-12, abs=True
    )
    return loss, gradient, counts[:-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096, help="the number of examples, each with 1,000 labels")
    shape = (parser.parse_args().size, 1000)

    random = np.random.default_rng(0)
    logits = random.normal(-2, 3, shape).astype(np.float32)
    labels = random.random(shape) < 0.1

    (loss, gradient, counts), (numpys_loss, numpys_gradient, _) = (
        f(logits, labels) for f in (with_fastmath, with_numpy)
    )
    np.testing.assert_allclose(loss, numpys_loss, rtol=1e-5)
    np.testing.assert_allclose(gradient, numpys_gradient, atol=1e-6 / logits.size)
    print(f"loss {loss:.4f}; gradients in each bin: {counts.tolist()}")
    for name, step in (("numpy", with_numpy), ("fastmath", with_fastmath)):
        print(f"{name}: {min(timeit.repeat(lambda step=step: step(logits, labels), number=1, repeat=5)):.4f} s")


if __name__ == "__main__":
    main()
