"""Image processing: white balance, a vignette, edge sharpening and sRGB encoding, in float32."""

import numpy as np


def inputs():
    return (np.random.default_rng(0).integers(0, 256, (1500, 2000, 3), dtype=np.uint8),)


def to_linear(c):
    return np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)


def to_srgb(c):
    return np.where(c <= 0.0031308, 12.92 * c, 1.055 * c ** (1 / 2.4) - 0.055)


def run(photo):
    rgb = to_linear(photo.astype(np.float32) / 255)
    luma = 0.2126 * rgb[..., 0] + 0.7152 * rgb[..., 1] + 0.0722 * rgb[..., 2]
    gx = luma[1:-1, 2:] - luma[1:-1, :-2]
    gy = luma[2:, 1:-1] - luma[:-2, 1:-1]
    edges = np.sqrt(gx**2 + gy**2)
    y = np.linspace(-1, 1, edges.shape[0], dtype=np.float32)[:, None]
    x = np.linspace(-1, 1, edges.shape[1], dtype=np.float32)
    gain = (1 + 0.3 * edges) * (1 - 0.25 * (x**2 + y**2))
    result = np.clip(rgb[1:-1, 1:-1] * gain[..., None] * np.float32([1.05, 1.0, 0.9]), 0, 1)
    return to_srgb(result), edges
