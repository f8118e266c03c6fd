"""Prints the time of POT's fastest method that meets the tolerance, for transport.rs."""

import json
import math
import sys
import timeit
import warnings

import numpy as np
import ot

warnings.simplefilter("ignore")
cost, epsilon, tolerance, bits, patience = json.load(sys.stdin)
size = math.isqrt(len(cost))
cost = np.array(cost, f"float{bits}").reshape(size, size)
weights = np.full(size, 1 / size, cost.dtype)


def best_time(method):
    def solve(iterations):
        return ot.sinkhorn(weights, weights, cost, epsilon, method=method, numItermax=iterations, stopThr=0)

    def is_enough(iterations):
        plan = solve(iterations).astype(float)
        return sum(np.abs(plan.sum(axis) - 1 / size).sum() for axis in (0, 1)) <= tolerance

    too_few, enough = 0, 1
    while True:
        start = timeit.default_timer()
        if is_enough(enough):
            break
        if timeit.default_timer() - start > patience / 2 or enough > 1e6:
            return math.inf
        too_few, enough = enough, 2 * enough
    while enough - too_few > 1 + enough // 50:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if is_enough(middle) else (middle, enough)
    return min(timeit.repeat(lambda: solve(enough), number=1, repeat=3 if enough > 300 else 25))


print(min(map(best_time, ["sinkhorn", "sinkhorn_stabilized", "sinkhorn_log"])))
