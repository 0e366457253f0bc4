"""Iterative thresholding as plain NumPy: the equations, one sparsity at a time."""

import numpy as np


def shrink(z, threshold, penalty):
    if penalty == "l0":
        return z
    if penalty == "l1":
        return z - threshold * np.sign(z)
    ratio = np.divide(threshold, np.abs(z), out=np.zeros_like(z), where=z != 0)
    angle = np.arccos(ratio**1.5 / np.sqrt(2))
    return 2 / 3 * z * (1 + np.cos(2 / 3 * (np.pi - angle)))


def largest_by_sorting(sizes, k):
    """The k largest, ties to the lowest index, and then the next."""
    return np.argsort(-sizes, kind="stable")[: k + 1]


def largest_by_partition(sizes, k):
    """The same where there are no ties, and faster: the baseline of the benchmarks."""
    return np.argpartition(-sizes, k)[: k + 1]


def solve(a, b, start, k, penalty, itself=-1, iterations=200, tolerance=1e-6, largest=None):
    """The coefficients, and the squared error after each iteration. `a` has spectral norm 1."""
    x, errors = start.copy(), []
    if itself >= 0:
        x[itself] = 0
    residual = b - a @ x
    for _ in range(iterations):
        z = x + a.T @ residual
        if itself >= 0:
            z[itself] = 0
        *kept, following = (largest or largest_by_sorting)(np.abs(z), k)
        kept = np.array(kept)
        x = np.zeros_like(z)
        x[kept] = shrink(z[kept], abs(z[following]), penalty)
        residual = b - a @ x
        errors.append(residual @ residual)
        if errors[-1] < tolerance:
            break
    return x, np.array(errors)


def scaled(a, b):
    norm = np.linalg.norm(a, 2)
    return a / norm, b / norm


def standardised(values):
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    return np.divide(centred, length, out=np.zeros_like(centred), where=length > 1e-9)


def correlations(a, b):
    return standardised(a).T @ standardised(b)


def path(a, b, starts, sparsities, penalty, itself, **settings):
    """Coefficients (K, regulator, target), for matrices of any scale."""
    a, b = scaled(a, b)
    columns = list(zip(b.T, starts.T, itself, strict=True))
    fits = [
        [solve(a, target, start, k, penalty, own, **settings)[0] for target, start, own in columns]
        for k in sparsities
    ]
    return np.transpose(fits, (0, 2, 1))


def published_scores(coefficients, sparsities):
    return np.max((coefficients != 0) / np.reshape(sparsities, (-1, 1, 1)), axis=0)


def default_scores(expression, regulators, prior, sparsities, penalty, iterations):
    """The default's scores (regulator, gene), given a prior (gene, regulator) of 0 and 1."""
    z = standardised(expression)
    genes = np.arange(z.shape[1])
    is_self = np.array(regulators)[:, None] == genes
    itself = np.where(is_self.any(axis=0), is_self.argmax(axis=0), -1)
    prior = prior * ~is_self.T

    def evidence(a, targets):
        b = z[:, targets]
        starts = np.zeros((a.shape[1], b.shape[1]))
        x = path(a, b, starts, sparsities, penalty, itself[targets], iterations=iterations)
        mean_size = np.average(np.abs(x), axis=0, weights=np.diff([0, *sparsities]))
        return mean_size + 0.2 * np.abs(a.T @ b)

    def rise(correlation):
        probes = prior.any(axis=1)
        contrast = prior[probes] - prior[probes].mean(axis=0)
        sizes = np.abs(np.where(is_self, 0, correlation)).T[probes]
        return max(0, np.polyfit(contrast.ravel(), sizes.ravel(), 1)[0]) + 0.005

    by_activity, correlation = np.zeros((2, *is_self.shape))
    for fold in range(5):
        others = prior * (genes % 5 != fold)[:, None]
        n = others.sum(axis=0)
        ridge = np.vstack([others, np.diag(np.sqrt(n))])
        levels = np.vstack([z.T, np.zeros((len(n), len(z)))])
        activity = np.where(
            n > 0, standardised(np.linalg.lstsq(ridge, levels)[0].T), z[:, regulators]
        )
        by_activity[:, fold::5] = (n / (n + 5))[:, None] * evidence(activity, genes[fold::5])
        correlation[:, fold::5] = activity.T @ z[:, fold::5]
    weight = rise(correlation) / (rise(correlation) + rise(z[:, regulators].T @ z))
    scores = (1 - weight) * evidence(z[:, regulators], genes) + weight * by_activity
    n = prior.sum(axis=0)
    breadth = np.where(n > 0, n, np.median(n[n > 0])) / len(genes)
    best = np.abs(np.where(is_self, 0, z[:, regulators].T @ z)).max(axis=0)[prior.any(axis=1)]
    scale = np.median(best) + np.sqrt(2 * np.log(len(regulators)) / len(z))
    return np.where(is_self, 0, scores + 0.2 * scale * (prior + breadth).T)
