"""The measure as docs/method.md words it, one number at a time, to hold the fast code against."""

import math
from functools import cache


def plain_frechet(a, b, pair_weight, aggregate):
    """`a` and `b` are lists of (x, effect, share)."""

    @cache
    def best(i, j):
        if i < 0 or j < 0:
            return 0.0 if i == j else math.inf
        (*p, first), (*q, second) = a[i], b[j]
        weight = max(first, second) / min(first, second) if pair_weight == "ratio" else (first + second) / 2
        cost, before = weight * math.dist(p, q), min(best(i - 1, j), best(i, j - 1), best(i - 1, j - 1))
        return before + cost if aggregate == "sum" else max(before, cost)

    return best(len(a) - 1, len(b) - 1)
