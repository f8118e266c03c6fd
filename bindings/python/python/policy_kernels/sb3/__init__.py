"""Moves a Stable-Baselines3 model to policy-kernels and back, with all that shapes its actions.

`Policy.from_sb3`, `Learner.from_sb3` and `Learner.to_sb3` are built on this. For firmware that
goes on learning from a file:

    sb3.save(model, "policy.safetensors", vec_normalize)
    sb3.load(model, "tuned.safetensors", vec_normalize)

Both raise `Error`, and change nothing, if the policy would act differently on the other side.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from .._native import Error
from .._spaces import inputs
from ._describe import describe
from ._settings import read_settings
from ._transfer import load_bytes, to_bytes, to_policy

__all__ = ["load", "load_bytes", "read_settings", "save", "to_bytes", "to_policy"]


def save(
    model: BaseAlgorithm,
    path: str | PathLike[str],
    vec_normalize: VecNormalize | None = None,
    *,
    keys: Sequence[str] = (),
) -> None:
    """Writes the state dict, and notes the activation, bounds, normaliser and temperature in it.

    `vec_normalize` defaults to the one around the model's environment. For Dict observations,
    `keys` is the order in which the device joins their values.
    """
    _check_keys(model, keys)
    Path(path).write_bytes(to_bytes(model, vec_normalize))


def load(
    model: BaseAlgorithm,
    path: str | PathLike[str],
    vec_normalize: VecNormalize | None = None,
    *,
    keys: Sequence[str] = (),
) -> None:
    """Loads the weights and temperature into `model`, and the normaliser into `vec_normalize`."""
    _check_keys(model, keys)
    load_bytes(model, Path(path).read_bytes(), vec_normalize)


def _check_keys(model: BaseAlgorithm, keys: Sequence[str]) -> None:
    # What is not supported at all is named first.
    describe(model)
    # Gymnasium sorts the keys, so this is seldom the order in which they were written.
    order = [key for key, _ in inputs(model.observation_space)]
    if list(keys) != order:
        raise Error(
            f"SB3 joins this observation's keys in the order {order}; "
            f"do the same on the device, and pass keys={order}"
        )
