"""Each kernel against a plain formula in NumPy. The crate tests them to tighter bounds."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from policy_kernels import Error, kernels


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def softmax(x: Any) -> Any:
    return np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)


# Each formula, and whether its gradient takes the output.
FORMULAS = {
    "exp": (np.exp, True),
    "ln": (np.log, False),
    "relu": (lambda x: np.maximum(x, 0), True),
    "sigmoid": (sigmoid, True),
    "tanh": (np.tanh, True),
    "softplus": (lambda x: np.log1p(np.exp(x)), False),
    "elu": (lambda x: np.where(x > 0, x, np.expm1(x)), True),
    "silu": (lambda x: x * sigmoid(x), False),
    "gelu": (lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2, False),
    "gelu_tanh": (lambda x: x * sigmoid((8 / np.pi) ** 0.5 * (x + 0.044715 * x**3)), False),
    "leaky_relu": (lambda x: np.where(x > 0, x, 0.01 * x), True),
    "softmax": (softmax, True),
    "log_softmax": (lambda x: np.log(softmax(x)), True),
}
TERMINATED, TRUNCATED = np.arange(9) == 2, np.arange(9) == 5
Draw = Callable[..., Any]


@pytest.fixture(params=[np.float32, np.float64])
def draw(request: pytest.FixtureRequest) -> Draw:
    generator = np.random.default_rng(0)
    return lambda *shape: generator.normal(size=shape).astype(request.param)


def assert_close(found: Any, expected: Any, like: Any) -> None:
    assert (found.dtype, found.shape) == (like.dtype, np.shape(expected))
    tolerance = 1e-5 if like.dtype == np.float32 else 1e-8
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def gradient(function: Callable[[Any], Any], x: Any) -> Any:
    """That of the sum of `function`, by central differences."""
    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [(np.sum(function(x + step) - function(x - step))) / 2e-6 for step in steps]
    return np.reshape(slopes, x.shape)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_function_and_its_gradient(name: str, draw: Draw) -> None:
    (formula, takes_output), x, grad = FORMULAS[name], draw(5, 3).T, draw(3, 5)
    x = np.abs(x) + 0.5 if name == "ln" else x
    y = getattr(kernels, name)(x)
    assert_close(y, formula(x.astype(float)), x)
    found = getattr(kernels, f"{name}_backward")(grad, y if takes_output else x)
    assert_close(found, gradient(lambda x: grad * formula(x), x), x)


def test_blending(draw: Draw) -> None:
    first, second = draw(2, 4, 3)
    for kernel, rate in [(kernels.polyak, 0.25), (kernels.reptile, 1.5)]:
        target = first.copy()
        kernel(target, second, rate)
        assert_close(target, first + rate * (second - first), first)
    assert_close(kernels.average([first, second]), (first + second) / 2, first)
    assert_close(kernels.average([first, second], [1, 3]), (first + 3 * second) / 4, first)


def test_targets_and_advantages(draw: Draw) -> None:
    rewards, values, next_values, log_ratios = draw(4, 9)
    ends, goes_on = (TERMINATED, TRUNCATED), ~(TERMINATED | TRUNCATED)
    targets = rewards + 0.9 * next_values.astype(float) * ~TERMINATED
    assert_close(kernels.td_targets(rewards, next_values, TERMINATED, gamma=0.9), targets, rewards)
    two = np.append(
        np.where(goes_on[:-1], rewards[:-1] + 0.9 * targets[1:], targets[:-1]), targets[-1]
    )
    assert_close(kernels.n_step(rewards, next_values, *ends, gamma=0.9, n=2), two, rewards)

    def trace(errors: Any, decay: Any) -> Any:
        sums = np.zeros(10)
        for step in reversed(range(9)):
            sums[step] = errors[step] + (decay * goes_on)[step] * sums[step + 1]
        return sums[:9]

    steps = (rewards, values, next_values, *ends)
    found = kernels.gae(*steps, gamma=0.9, lambda_=0.8)
    assert_close(found[0], trace(targets - values, 0.72), rewards)
    assert_close(found[1], found[0] + values, rewards)
    found = kernels.vtrace(*steps, log_ratios, gamma=0.9, lambda_=0.8, max_rho=1.5, max_c=0.7)
    rho, c = (np.minimum(np.exp(log_ratios.astype(float)), cap) for cap in (1.5, 0.7))
    assert_close(found[1], values + trace(rho * (targets - values), 0.72 * c), rewards)
    assert_close(kernels.standardize(values), (values - values.mean()) / values.std(ddof=1), values)


def test_shaping_and_priorities(draw: Draw) -> None:
    rewards, phi, phi_next = draw(3, 9)
    shaped = rewards + 0.9 * phi_next.astype(float) * ~TERMINATED - phi
    assert_close(kernels.pbrs(rewards, phi, phi_next, TERMINATED, gamma=0.9), shaped, phi)
    found = kernels.pbrs(rewards, phi, phi_next, 7 * TERMINATED, gamma=0.9, shape_terminal=False)
    assert_close(found, np.where(TERMINATED, rewards, shaped), phi)
    assert_close(kernels.proportional(phi, epsilon=0.1, alpha=0.6), (abs(phi) + 0.1) ** 0.6, phi)
    assert_close(kernels.lap(phi, alpha=0.4), np.maximum(abs(phi), 1) ** 0.4, phi)


def test_a_layer_its_losses_and_clipping(draw: Draw) -> None:
    x, weights, bias, grad = draw(5, 3), draw(4, 3), draw(4), draw(5, 4)
    y = kernels.dense(x, weights, bias)
    assert_close(y, x @ weights.T + bias, x)
    expected = (grad @ weights, grad.T @ x, grad.sum(axis=0))
    for found, wanted in zip(kernels.dense_backward(grad, x, weights), expected, strict=True):
        assert_close(found, wanted, x)

    def huber(error: Any) -> Any:
        return np.where(abs(error) < 0.5, error**2 / 2, 0.5 * (abs(error) - 0.25))

    for (loss, at_y), formula in [
        (kernels.mse(y, grad), np.square),
        (kernels.huber(y, grad, 0.5), huber),
    ]:
        assert loss == pytest.approx(formula(y - grad).mean(), rel=1e-5)
        assert_close(at_y, gradient(formula, y - grad) / y.size, x)

    clipped, norm = grad.copy(), np.linalg.norm(grad)
    assert kernels.clip_gradient_norm(clipped, 1) == pytest.approx(norm, rel=1e-5)
    assert_close(clipped, grad / (norm + 1e-6), x)


def test_shifts_and_distances(draw: Draw) -> None:
    image, edges = draw(2, 3, 4), [(0, 0), (1, 0), (0, 2)]
    assert_close(kernels.shift_image(image, 1, -2), np.pad(image, edges, "edge")[:, :3, 2:], image)
    assert_close(kernels.shift_image(image, 1, -2, 0), np.pad(image, edges)[:, :3, 2:], image)
    x, y = draw(3, 4), draw(5, 4)
    assert_close(kernels.squared_distance(x, y), np.square(x[:, None] - y).sum(axis=2), x)
    norms = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(y, axis=1))
    assert_close(kernels.cosine_distance(x, y), 1 - x @ y.T / norms, x)


def test_shapes_must_match_and_not_only_sizes() -> None:
    with pytest.raises(Error, match=r"y: expected shape \[2, 3\], found \[3, 2\]"):
        kernels.tanh_backward(np.ones((2, 3)), np.ones((3, 2)))


def test_what_cannot_change_in_place_is_refused() -> None:
    values = np.arange(4.0)
    for target in ([0.0, 1.0], values[::2], np.arange(2)):
        with pytest.raises(TypeError, match="target: it changes in place"):
            kernels.polyak(target, [1, 1], 0.5)
    for target in (values[:3], np.frombuffer(bytes(24))):
        with pytest.raises(Error, match="read-only, or shares memory"):
            kernels.polyak(target, values[1:], 0.5)
    with pytest.raises(Error, match="tau: expected"):
        kernels.polyak(values, np.ones(4), 2)
    assert values.tolist() == [0, 1, 2, 3]
