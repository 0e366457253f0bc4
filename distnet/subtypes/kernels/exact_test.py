"""The exact test of 2 × 2 tables in strata: the tails of a sum of hypergeometric counts."""

from math import exp

from distnet.arrays import Array
from distnet.jit import kernel


@kernel
def exact_tails(
    counts: Array, excess: Array, log_factorial: Array, work: Array, tails: Array
) -> None:
    """Set `tails` (gene, 2) to the chances of at most, and of at least, the observed carriers.

    `counts` (3, gene, stratum) has the group's members, the others, and the carriers among both.
    `excess` (gene,) is the number of carriers among the members, less the fewest that the margins
    allow. `work` is (2, largest excess + 1). Only chances up to the excess are kept apart, so the
    cost is its square.
    """
    members, others, carriers = counts[0], counts[1], counts[2]
    chance, after = work[0], work[1]
    for gene in range(len(excess)):
        observed, beyond = excess[gene], 0.0
        for total in range(observed + 1):
            chance[total] = total == 0
        for stratum in range(members.shape[1]):
            n, rest, hit = members[gene, stratum], others[gene, stratum], carriers[gene, stratum]
            fewest, most = max(0, hit - rest), min(n, hit)
            if fewest == most:
                continue
            margins = log_factorial[n] + log_factorial[rest] - log_factorial[n + rest]
            margins += log_factorial[hit] + log_factorial[n + rest - hit]
            mass = 0.0
            for total in range(observed + 1):
                mass += chance[total]
                after[total] = 0
            passing = 0.0  # the chance of the totals that this count takes beyond the observed
            for count in range(fewest, most + 1):
                cells = log_factorial[count] + log_factorial[n - count] + log_factorial[hit - count]
                own, shift = (
                    exp(margins - cells - log_factorial[rest - hit + count]),
                    count - fewest,
                )
                if 0 < shift <= observed:
                    passing += chance[observed + 1 - shift]
                beyond += own * (mass if shift > observed else passing)
                for total in range(shift, observed + 1):
                    after[total] += own * chance[total - shift]
            chance, after = after, chance
        tails[gene, 0], tails[gene, 1] = 0, beyond + chance[observed]
        for total in range(observed + 1):
            tails[gene, 0] += chance[total]
