"""Moves the settings and statistics of a `VecNormalize` into notes, and back."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from .._native import Error
from ._describe import space_parts, split
from ._notes import Notes, encode, flag, read_numbers

SETTINGS = ("clip_obs", "clip_reward", "gamma", "epsilon")


def find_normalizer(model: BaseAlgorithm, given: VecNormalize | None) -> VecNormalize | None:
    if given is not None and not isinstance(given, VecNormalize):
        raise TypeError(f"vec_normalize: expected a VecNormalize, found {type(given).__name__}")
    return model.get_vec_normalize_env() if given is None else given


def describe_normalizer(model: BaseAlgorithm, env: VecNormalize | None) -> Notes:
    # An on-policy model keeps this only under VecNormalize, and still has it after `model.load`.
    was_wrapped = hasattr(model, "rollout_buffer") and model._last_original_obs is not None
    if env is None and was_wrapped:
        raise Error("the model was trained with VecNormalize; pass it as vec_normalize")
    if env is None or not (env.norm_obs or env.norm_reward):
        return {"normalization": "none", "norm_reward": "false"}
    width = spaces.flatdim(model.observation_space)
    mean, variance, count = np.zeros(width), np.ones(width), 1e-4
    if env.norm_obs:
        moments = observation_moments(model, env)
        mean = np.concatenate([part.mean.ravel() for part in moments])
        variance = np.concatenate([part.var.ravel() for part in moments])
        count = moments[0].count
    lists = {"obs_rms.mean": mean, "obs_rms.var": variance, "obs_rms.count": count}
    lists |= {f"ret_rms.{name}": getattr(env.ret_rms, name) for name in ("mean", "var", "count")}
    lists |= {name: getattr(env, name) for name in SETTINGS}
    return {key: encode(values) for key, values in lists.items()} | {
        "normalization": "VecNormalize" if env.norm_obs else "none",
        "norm_reward": flag(env.norm_reward),
        "training": flag(env.training),
    }


def read_normalizer(
    model: BaseAlgorithm, env: VecNormalize | None, notes: Notes
) -> list[tuple[object, str, object]]:
    """The attributes to set, each with its owner and its value."""
    observations = notes.get("normalization") == "VecNormalize"
    rewards = notes.get("norm_reward") == "true"
    if env is None:
        if observations or rewards:
            raise Error("the file has a normaliser; pass a VecNormalize as vec_normalize")
        return []
    if env.norm_obs != observations:
        raise Error(f"the file needs a VecNormalize with norm_obs={observations}")
    attributes: list[tuple[object, str, object]] = []
    if "norm_reward" in notes:
        attributes.append((env, "norm_reward", rewards))
    if observations or rewards:
        attributes += [(env, name, read_numbers(notes, name, 1).item()) for name in SETTINGS]
        for name in ("mean", "var", "count"):
            attributes.append((env.ret_rms, name, read_numbers(notes, f"ret_rms.{name}", 1)[0]))
    if observations:
        moments, width = observation_moments(model, env), spaces.flatdim(model.observation_space)
        shapes = [part.mean.shape for part in moments]
        for name in ("mean", "var"):
            pieces = split(read_numbers(notes, f"obs_rms.{name}", width), shapes)
            attributes += [(part, name, piece) for part, piece in zip(moments, pieces, strict=True)]
        attributes += [
            (part, "count", read_numbers(notes, "obs_rms.count", 1).item()) for part in moments
        ]
    return attributes


def observation_moments(model: BaseAlgorithm, env: VecNormalize) -> list[Any]:
    space = model.observation_space
    if isinstance(space, spaces.Dict) and set(env.norm_obs_keys or ()) != set(space.spaces):
        raise Error("norm_obs_keys that leave out a key are not supported")
    is_dict = isinstance(space, spaces.Dict)
    moments = [env.obs_rms[key] for key in space.spaces] if is_dict else [env.obs_rms]
    if [part.mean.shape for part in moments] != [part.shape for part in space_parts(space)]:
        raise Error("the VecNormalize has another shape; put it outside any VecFrameStack")
    return moments
