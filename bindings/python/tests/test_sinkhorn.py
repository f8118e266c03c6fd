"""The solvers, against textbook iterations in NumPy."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from policy_kernels import Error, FixedSinkhorn, NotConvergedError, Sinkhorn

COST = np.random.default_rng(0).uniform(size=(3, 4))
A, B = np.array([0.5, 0.25, 0.25]), np.array([0.125, 0.375, 0.25, 0.25])


def textbook(kernel: Any, a: Any = A, b: Any = B, iterations: int = 5000) -> Any:
    v = np.ones(len(b))
    for _ in range(iterations):
        u = a / (kernel @ v)
        v = b / (kernel.T @ u)
    return u[:, None] * kernel * v


@pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 2e-5), ("float64", 1e-8)])
def test_each_call_gives_the_textbook_plan(dtype: Any, atol: float) -> None:
    solver, kernel = Sinkhorn(5, 9, dtype), np.exp(-COST / 0.1)
    found = solver.solve(COST, A, B, 0.1)
    assert found.plan.dtype == dtype
    assert_allclose(found.plan, textbook(kernel), atol=atol)
    assert_allclose(np.exp((found.f[:, None] + found.g - COST) / 0.1), found.plan, atol=atol)
    assert_allclose([found.cost, found.epsilon], [(found.plan * COST).sum(), 0.1], atol=atol)
    assert max(found.row_residual, found.column_residual) < atol
    assert solver.solve(COST, A, B, 0.1, warm_start=True).passes < found.passes

    balanced = solver.balance(kernel, A, B)
    assert_allclose(balanced.plan, textbook(kernel), atol=atol)
    assert balanced.cost is None
    assert_allclose(solver.iterate(COST, A, B, 0.1, 2).plan, textbook(kernel, A, B, 2), atol=atol)
    uniform = textbook(kernel, np.ones(3) / 3, np.ones(4) / 4)
    rewards = solver.imitation_rewards(COST, epsilon=0.1, scale=2)
    assert_allclose(rewards, -2 * (uniform * COST).sum(axis=1), atol=atol)


def test_it_resumes_to_the_bits_of_one_call() -> None:
    solver, cost = Sinkhorn(3, 4), COST.copy()
    with pytest.raises(NotConvergedError, match="after 2 passes"):
        solver.solve(cost, A, B, 0.01, max_passes=2)
    cost[:] = 0
    with pytest.raises(Error, match="b: expected a's sum"):
        solver.solve(cost, A, 2 * B, 0.01)
    assert solver.solution().passes == 2
    assert_array_equal(solver.resume().plan, Sinkhorn(3, 4).solve(COST, A, B, 0.01).plan)


def test_errors_name_their_cause() -> None:
    solver = Sinkhorn(3, 4)
    for message, call in {
        "holds no solution": solver.resume,
        r"a: expected shape \[4\]": lambda: solver.solve(COST.T, A, B, 0.1),
        "expected at most 3": lambda: solver.solve(COST.T, B, A, 0.1),
        "epsilon": lambda: solver.solve(COST, A, B, 0),
        "infeasible": lambda: solver.solve(COST + np.inf, A, B, 0.1),
        "more than 4 GiB": lambda: Sinkhorn(2**40, 2**40),
    }.items():
        with pytest.raises(Error, match=message):
            call()
    with pytest.raises(TypeError, match="dtype: expected float32 or float64"):
        Sinkhorn(3, 4, int)


def test_fixed_point_agrees_with_floating_point() -> None:
    solver, one = FixedSinkhorn(3, 4), FixedSinkhorn.ONE
    cost, a, b = np.rint(COST * one), A * one, B * one
    cost[0, 0] = FixedSinkhorn.FORBIDDEN
    kernel = np.exp(-cost / (one // 4))
    found, expected = solver.solve(cost, a, b, one // 4), textbook(kernel)
    assert (found.plan.dtype, found.plan[0, 0]) == (np.int32, 0)
    assert_allclose(found.plan / one, expected, atol=5e-4)
    assert found.cost / one == pytest.approx((expected * COST).sum(), abs=5e-4)
    assert_allclose(solver.balance(np.rint(kernel * one), a, b).plan / one, expected, atol=5e-4)
    for wrong in (COST, cost + 2**32):
        with pytest.raises(Error, match="cost: expected Q16.16 integers"):
            solver.solve(wrong, a, b, one)
