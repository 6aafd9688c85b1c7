"""Signal processing: pulse compression and a Doppler map. Most of its time is in the FFT."""

import numpy as np


def inputs():
    rng = np.random.default_rng(0)
    return rng.normal(size=(512, 4096)), np.arange(4096) / 40e6


def run(echoes, t):
    drift = np.linspace(0, 2e3, len(echoes))[:, None]
    baseband = echoes * np.exp(-2j * np.pi * (10e6 + drift) * t)
    chirp = np.exp(1j * np.pi * 5e10 * t**2)
    compressed = np.fft.ifft(np.fft.fft(baseband) * np.conj(np.fft.fft(chirp)))
    doppler = np.fft.fft(compressed * np.hanning(len(echoes))[:, None], axis=0)
    power = doppler.real**2 + doppler.imag**2
    return (10 * np.log10(power / power.mean()),)
