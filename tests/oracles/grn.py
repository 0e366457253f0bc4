"""Iterative thresholding as plain NumPy: the equations, one sparsity at a time."""

import numpy as np
from scipy import stats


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


def residuals(values, covariates):
    covariates = np.column_stack([np.ones(len(values)), *covariates])
    return standardised(values - covariates @ np.linalg.lstsq(covariates, values)[0])


def depth_covariates(values):
    depth = np.log(np.count_nonzero(values, axis=1) + 1)
    return [depth, depth**2]


def ridge(a, b, own):
    """One target's coefficients on all regulators but its `own`, and those over their errors."""
    beta, z = np.zeros((2, a.shape[1]))
    others, (n, n_regulators) = np.arange(a.shape[1]) != own, a.shape

    def solver(a):
        return np.linalg.solve(a.T @ a + 2 * n_regulators / n * np.eye(a.shape[1]), a.T)

    beta[others] = solver(a[:, others]) @ b
    hat = a @ solver(a)
    spread = np.linalg.norm(solver(a[:, others]), axis=1) * np.linalg.norm(b - a @ beta)
    z[others] = np.divide(beta[others], spread, out=0 * spread, where=spread > 0)
    return beta, z, n - 1 - np.trace(2 * hat - hat @ hat)


def q_values(expression, regulators, covariates=()):
    """(regulator, gene), with z rounded down to 1/500."""
    z = residuals(expression, covariates)
    a, n = z[:, regulators], len(z)
    alone = a.T @ z * np.sqrt(n - len(covariates))
    is_self, beside = np.array(regulators)[:, None] == np.arange(z.shape[1]), 0 * alone
    for gene, own in enumerate(is_self.T):
        _, ratios, freedom = ridge(a, z[:, gene], own.argmax() if own.any() else -1)
        beside[:, gene] = ratios * np.sqrt(freedom - len(covariates))
    if len(regulators) >= 15:
        beside /= np.maximum(1, np.median(np.abs(beside), axis=0) / stats.norm.ppf(0.75))
    size = np.minimum(np.abs(alone), np.abs(beside)) * (alone * beside > 0)
    size /= np.sqrt(np.maximum(1, n * (a**2).T @ z**2))
    q = np.ones_like(size)
    p = 2 * stats.norm.sf(np.minimum(np.floor(size * 500), 6499) / 500)
    q[~is_self] = stats.false_discovery_control(p[~is_self])
    return q


def default_scores(expression, regulators, prior, sparsities, penalty, iterations, covariates=()):
    """The default's scores (regulator, gene), given a prior (gene, regulator) of 0, 1 and -1."""
    z = residuals(expression, covariates)
    a, genes = z[:, regulators], np.arange(z.shape[1])
    is_self = np.array(regulators)[:, None] == genes
    itself = np.where(is_self.any(axis=0), is_self.argmax(axis=0), -1)
    x = path(a, z, np.zeros(is_self.shape), sparsities, penalty, itself, iterations=iterations)
    mean_size = np.average(np.abs(x), axis=0, weights=np.diff([0, *sparsities]))
    beta = np.transpose([ridge(a, z[:, gene], itself[gene])[0] for gene in genes])
    is_rare = np.count_nonzero(expression, axis=0) < len(z) / 2
    m = (a.T @ z) ** 2 / np.maximum((a**2).T @ z**2, 1 / len(z))
    support = np.where(is_rare[regulators, None] | is_rare, m / (m + 9), 1)
    evidence = support * (mean_size + np.abs(beta) + 0.2 * np.abs(a.T @ z))

    pairs = (prior.T != 0) & ~is_self
    d, t = pairs.sum(axis=1), pairs.sum(axis=0)
    nearby, weights = among_neighbours(beta, pairs)
    spread = np.abs(np.sum(z * expression, axis=0))
    degrees = np.outer(1 + np.where(d > 0, d, np.median(d[d > 0])), 1 + t)
    added = pairs + 2 * np.maximum(nearby, 0) + 0.15 * np.log(degrees)
    added += 0.5 * np.log(1 + 10 * spread / np.median(spread))

    by_chance = np.minimum(np.outer(d, t) / d.sum(), 1) * ~is_self
    share = d / np.count_nonzero(t)
    unit = 1 / np.sqrt(share * (1 - share) + 5 / np.count_nonzero(t))
    without_itself = nearby + pairs * np.outer(unit, weights) / np.count_nonzero(t)
    agreements = []
    for values in (without_itself, support * np.abs(a.T @ z)):
        means = [np.average(values, weights=w) for w in (pairs, by_chance)]
        variances = [np.cov(values.ravel(), aweights=w.ravel(), ddof=0) for w in (pairs, by_chance)]
        agreements.append((means[0] - means[1]) / np.sqrt(variances[1]))
    slope = (means[0] - means[1]) / np.mean(variances)
    at_best = max(agreements) + 1 / np.sqrt(d.sum()) + 0.4 / len(z)
    weight = 0.3 * np.clip((at_best - 0.04) / 0.05, 0, 1) / max(1, slope / 2)
    names = z_of_names(support * beta, pairs, by_chance) + 100 / np.count_nonzero(d) + 20 / len(z)
    weight *= np.interp(names + 1000 / d.sum(), (2.25, 3), (0.1, 1))
    return np.where(is_self, 0, evidence + weight * added)


def z_of_names(beta, pairs, by_chance):
    """Whether regulons depend more on their own regulators. All are (regulator, gene)."""
    x = np.abs(beta) + beta / 2
    x -= np.average(x, axis=0, weights=pairs.sum(axis=1))
    each = [
        (own[is_target].mean() - np.average(own, weights=w))
        * np.sqrt(is_target.sum() / np.cov(own, aweights=w, ddof=0))
        for own, is_target, w in zip(x, pairs, by_chance, strict=True)
        if is_target.any()
    ]
    return np.sum(each) / np.linalg.norm(each)


def among_neighbours(beta, pairs, k=100):
    """N (regulator, gene), and the sum of each gene's weights."""
    known = np.flatnonzero(pairs.any(axis=0))
    share = pairs[:, known].mean(axis=1, keepdims=True)
    z = (pairs - share) / np.sqrt(share * (1 - share) + 5 / len(known))
    profiles = beta / np.linalg.norm(beta, axis=0)
    by_rank = 1 / (np.arange(min(k, len(known))) + 5)
    found, totals = np.zeros(pairs.shape), np.zeros(pairs.shape[1])
    for gene, cosines in enumerate(profiles.T @ profiles):
        others = sorted(set(known) - {gene}, key=lambda other: -cosines[other])
        for rank, other in enumerate(others[:k]):
            weight = by_rank[rank] / by_rank.sum() * max(cosines[other], 0)
            found[:, gene] += weight * z[:, other]
            totals[gene] += weight
    return found, totals


def activities(expression, weights, min_targets=5):
    """(sample, regulator), from weights (gene, regulator) that hold no self pair."""
    spread = expression.std(axis=0)
    scale = spread + np.median(spread)
    x = np.expm1(expression)
    one_read = np.where(x > 0, x, np.inf).min(axis=1, keepdims=True)
    without_one = np.log1p(np.maximum(x - one_read, 0))
    losses = (x / one_read * (expression - without_one) - x / (1 + x)).sum(axis=0)
    trends = np.column_stack([np.ones(len(scale)), 1 / scale, losses / scale])
    left = standardised(weights - trends @ np.linalg.lstsq(trends, weights)[0])
    found = (expression - expression.mean(axis=0)) / scale @ left
    n = np.count_nonzero(weights, axis=0)
    return np.where(n >= min_targets, found * np.sqrt(n / (n + 10)), np.nan)
