"""Whether Markov chains have mixed: the split R-hat and effective sample size of Gelman and others."""

import numpy as np

from riskbench.arrays import Floats


def convergence(draws: Floats) -> tuple[Floats, Floats]:
    """Split R-hat and the effective sample size of each parameter, from chains × draws × parameters."""
    n = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :n], draws[:, -n:]])
    means = halves.mean(axis=1, keepdims=True)
    spectrum = np.abs(np.fft.rfft(halves - means, 2 * n, axis=1)) ** 2
    autocovariance = np.fft.irfft(spectrum.mean(axis=0), axis=0)[:n] / n
    tiny = 1e-100  # stuck chains have no variance
    within = autocovariance[0] * n / (n - 1) + tiny
    overall = autocovariance[0] + means[:, 0].var(axis=0, ddof=1) + tiny

    correlation = 1 - (within - autocovariance) / overall
    correlation[0] = 1
    # Geyer: sums of neighbouring lags are positive and fall, and what follows their first zero is noise.
    pairs = correlation[: n - n % 2].reshape(n // 2, 2, -1).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs.clip(0), axis=0).sum(axis=0) - 1
    total = len(halves) * n
    return np.sqrt(overall / within), total / np.maximum(time, 1 / np.log10(total))
