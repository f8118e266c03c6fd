"""Whatever the arguments, a call returns or raises an ordinary exception.

A Rust panic arrives as a `BaseException`, so it fails these tests, as a crash does.
"""

import contextlib
import inspect
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from policy_kernels import FixedSinkhorn, Learner, Policy, Sinkhorn, kernels
from support import FIXTURES, Noise

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SHAPES = [(), (0,), (1,), (3,), (0, 3), (3, 0), (1, 3), (3, 3), (0, 0, 0), (1, 3, 3), (2**31, 0)]
ARRAYS = [np.ones(shape, dtype) for shape in SHAPES for dtype in (np.float32, np.float64)]
ARRAYS += [np.full(3, np.nan), np.full((3, 3), np.inf), np.uint8([0, 2, 255]).view(bool)]
ARRAYS += [np.ones((1,) * 32), np.ones(3, np.float32)[::-1], np.broadcast_to(1.0, (3, 3))]
NUMBERS = [0, 1, 3, -1, 0.5, np.nan, np.inf, 2**64]
OTHERS = [range(2**59), None, "3", b"", [], {}, [[1], [1, 2]], [None], object()]


def call_at_random(function: Callable[..., Any], times: int) -> None:
    generator = random.Random(0)
    for _ in range(times):
        # Most calls should get past the first check, so an array is often used again.
        usual, arguments = generator.choice(ARRAYS), {}
        for name, parameter in inspect.signature(function).parameters.items():
            is_number = parameter.kind == parameter.KEYWORD_ONLY or name in ("epsilon", "reward")
            choices = [[usual.copy()], ARRAYS, NUMBERS, OTHERS]
            weights = [0, 1, 20, 1] if is_number else [10, 4, 3, 1]
            if parameter.kind != parameter.VAR_KEYWORD and (
                parameter.default is parameter.empty or generator.random() < 0.2
            ):
                arguments[name] = generator.choice(generator.choices(choices, weights)[0])
        with contextlib.suppress(Exception):
            function(**arguments)


@pytest.mark.parametrize("name", [name for name in dir(kernels) if name[0] != "_"])
def test_a_kernel(name: str) -> None:
    call_at_random(getattr(kernels, name), 300)


def test_the_solvers() -> None:
    single, fixed = Sinkhorn(3, 3), FixedSinkhorn(3, 3)
    calls = [single.solve, single.balance, single.iterate, single.resume, single.imitation_rewards]
    for call in [Sinkhorn, FixedSinkhorn, *calls, fixed.solve, fixed.balance]:
        call_at_random(call, 1000)
    assert single.solve([[1]], [2], [2], 1).cost == pytest.approx(2)


@pytest.mark.parametrize("name", ["policy_v1", "policy_v2"])
def test_a_policy(name: str) -> None:
    policy = Policy.load(FIXTURES / f"{name}.safetensors")
    for call in (Policy, policy.act, policy.act_on_rows, policy.outputs, policy.quantize):
        call_at_random(call, 300)
    assert np.isfinite(policy.act(np.zeros(policy.observation_len))).all()


@pytest.mark.parametrize("algorithm", ["sac", "td3", "ppo"])
def test_a_learner(algorithm: str) -> None:
    env, generator = Noise(), random.Random(0)
    usual = {"hidden": [4], "batch": 4, "capacity": 8}
    usual |= {} if algorithm == "ppo" else {"learning_starts": 1}
    for name in list(inspect.signature(Learner).parameters)[2:-1]:
        for value in NUMBERS + OTHERS + [[number] for number in NUMBERS]:
            with contextlib.suppress(Exception):
                Learner(algorithm, env, **(usual | {name: value})).learn(env, 9)

    learner = Learner(algorithm, env, **usual)
    for call in (learner.act, learner.explore, learner.record, learner.update):
        call_at_random(call, 300)
    for name in list(learner.settings) * 5:
        with contextlib.suppress(Exception):
            learner.settings[name] = generator.choice(NUMBERS)
            learner.learn(env, 9)
    assert learner.act([1, 2, 3]) in env.action_space
