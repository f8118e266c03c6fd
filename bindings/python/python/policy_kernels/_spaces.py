"""Gymnasium's observations and actions, as the flat arrays that a chip has."""

# In Gymnasium 1.0, `Discrete[Any]` cannot be evaluated.
from __future__ import annotations

import math
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from ._native import Error

Vector = NDArray[np.float32]
MAX_CHOICES = 65_536


class HasSpaces(Protocol):
    """An environment, or anything else that has its two spaces."""

    @property
    def observation_space(self) -> spaces.Space[Any]: ...
    @property
    def action_space(self) -> spaces.Space[Any]: ...


def check_single(env: HasSpaces) -> None:
    if isinstance(env, VectorEnv) or hasattr(env, "step_async"):
        raise Error("env: a learner takes one Gymnasium environment, not a vector of them")
    if not hasattr(env, "observation_space"):
        raise TypeError(f"env: expected an environment from gymnasium.make, found {env!r}")


def inputs(space: spaces.Space[Any]) -> list[tuple[str, int]]:
    """The name and length of each part of a `Dict` of arrays, in the order that they are joined."""
    parts = space.spaces if isinstance(space, spaces.Dict) else {}
    if not all(isinstance(part, spaces.Box | spaces.MultiBinary) for part in parts.values()):
        return []
    return [(key, spaces.flatdim(part)) for key, part in parts.items()]


def layout(space: spaces.Space[Any]) -> object:
    """What decides where each value lies in a flat observation. The bounds of a `Box` do not."""
    if isinstance(space, spaces.Dict):
        return {key: layout(part) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return [layout(part) for part in space.spaces]
    return space.shape if isinstance(space, spaces.Box) else space


class Observations:
    """Flattens as `gymnasium.spaces.flatten` does, so a discrete value becomes one-hot."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        if not space.is_np_flattenable:
            raise Error(f"{space} observations have no fixed size")
        self.space, self.len = space, spaces.flatdim(space)
        self._is_flat = isinstance(space, spaces.Box)

    def flatten(self, observation: Any) -> NDArray[Any]:
        """A copy, since an environment may write its next observation over this one."""
        return np.array(observation if self._is_flat else spaces.flatten(self.space, observation))


class Continuous:
    """Actions in a `Box`."""

    def __init__(self, space: spaces.Box) -> None:
        if not np.issubdtype(space.dtype, np.floating):
            raise Error(f"{space} actions are integers; use Discrete or MultiDiscrete")
        self.space, self.len = space, spaces.flatdim(space)
        self.bounds = (space.low.ravel().tolist(), space.high.ravel().tolist())
        # The learner has the nearest float32 bounds, which may lie just outside.
        self._is_rounded = space.dtype != np.float32

    def to_env(self, action: Vector) -> Any:
        """A copy, since an environment may change the action that it is given."""
        copy = action.reshape(self.space.shape).astype(self.space.dtype)
        return copy.clip(self.space.low, self.space.high, out=copy) if self._is_rounded else copy

    def from_env(self, action: Any) -> Any:
        return action


class Choices:
    """Discrete actions. Several choices make one, which is their row-major index."""

    bounds = None

    def __init__(
        self, space: spaces.Discrete[Any] | spaces.MultiDiscrete | spaces.MultiBinary
    ) -> None:
        if isinstance(space, spaces.MultiBinary):
            sizes, self._start = np.full(space.shape, 2), np.zeros(space.shape, np.int64)
        else:
            sizes = np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec)
            self._start = np.asarray(space.start)
        self.space, self._sizes = space, tuple(sizes.ravel().tolist())
        self.len = math.prod(self._sizes)
        if self.len > MAX_CHOICES:
            raise Error(f"{space} has more than {MAX_CHOICES} different actions")

    def to_env(self, action: Vector) -> Any:
        if self._start.ndim == 0:
            return int(action[0]) + int(self._start)
        choices = np.reshape(np.unravel_index(int(action[0]), self._sizes), self._start.shape)
        return (choices + self._start).astype(self.space.dtype)

    def from_env(self, action: Any) -> Any:
        choices = np.asarray(action) - self._start
        is_index = choices.shape == self._start.shape and choices.dtype.kind in "iu"
        if not (is_index and np.all((choices.ravel() >= 0) & (choices.ravel() < self._sizes))):
            raise Error(f"action: expected one of {self.space}, found {action!r}")
        return np.ravel_multi_index(tuple(choices.ravel()), self._sizes)


def actions(space: spaces.Space[Any]) -> Continuous | Choices:
    if isinstance(space, spaces.Box):
        return Continuous(space)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return Choices(space)
    raise Error(f"{space} actions are not supported; wrap the environment to take a Box")
