"""Draws the example of docs/histograms.md. It needs matplotlib."""

import matplotlib.pyplot as plt
import numpy as np

import fastmath as fm

from .. import ROOT

random = np.random.default_rng(0)
gradients = [random.normal(0, scale, (512, 512)).astype(np.float32) for scale in (1, 1e-3, 1e-6)]

linear = fm.self_binning_histogram(*gradients, num_bins=100)
logarithmic = fm.self_binning_histogram(
    *gradients, num_bins=100, bin_spacing="logarithmic", logspace_start=1e-10, abs=True
)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
left.stairs(linear.counts[:-1], linear.edges, fill=True)
left.set(title="Linear bins", xlabel="gradient", ylabel="count", yscale="log")
right.stairs(logarithmic.counts[:-1], logarithmic.edges, fill=True)
right.set(title="Logarithmic bins of the magnitudes", xlabel="|gradient|", ylabel="count", xscale="log")
figure.savefig(ROOT / "docs" / "histograms.png", dpi=100, metadata={"Software": None})
