"""Runs a converted policy beside the model that it came from."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from .._native import Error, Policy
from ._describe import space_parts, split
from ._normalizer import observation_moments

PROBES = 64


def compare_actions(policy: Policy, model: BaseAlgorithm, env: VecNormalize | None) -> None:
    """Raises `Error` unless `policy` gives the actions of `model.predict`."""
    ours, theirs = _probes(model, env)
    space = model.observation_space
    pieces = split(theirs, [part.shape or () for part in space_parts(space)])
    seen = dict(zip(space, pieces, strict=True)) if isinstance(space, spaces.Dict) else pieces[0]
    was_training = model.policy.training
    expected = model.predict(seen if env is None else env.normalize_obs(seen), deterministic=True)[
        0
    ]
    model.policy.set_training_mode(was_training)

    outputs = np.array([policy.outputs(row) for row in ours])
    # Both sides round to single precision, so their errors grow with the outputs.
    tolerance = 1e-4 * (1 + np.abs(outputs).max(axis=1, keepdims=True))
    if policy.is_discrete:
        # Rounding may break a tie the other way.
        chosen = np.take_along_axis(outputs, expected[:, None], axis=1)
        error = outputs.max(axis=1, keepdims=True) - chosen
    else:
        error = np.abs(policy.act_on_rows(ours) - expected.reshape(PROBES, -1))
        if model.policy.squash_output:
            low, high = model.action_space.low.ravel(), model.action_space.high.ravel()
            tolerance = tolerance * (high - low) + 2 * np.spacing(np.maximum(-low, high))
    if not np.all(error <= tolerance):
        raise Error(
            f"the converted policy is off from model.predict by {error.max():.3g}; "
            "the model does something that a file cannot hold"
        )


def _probes(model: BaseAlgorithm, env: VecNormalize | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Raw observations for the policy, and for the model. In float32 they are the same."""
    size = (PROBES, spaces.flatdim(model.observation_space))
    # Small observations keep the actions from saturating, and large ones reach every clip.
    spread = np.random.default_rng(0).normal(size=size) * np.geomspace(0.01, 10, PROBES)[:, None]
    if env is None or not env.norm_obs:
        return spread.astype(np.float32), spread.astype(np.float32)
    moments = observation_moments(model, env)
    mean = np.concatenate([part.mean.ravel() for part in moments])
    variance = np.concatenate([part.var.ravel() for part in moments])
    raw = (mean + spread * np.sqrt(variance + env.epsilon)).astype(np.float32)
    # The file rounds each mean. In a channel that hardly varies, that alone would fail the check.
    return raw, raw + (mean - mean.astype(np.float32))
