"""Moves a model into a state dict with notes, and back."""

import copy
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from .._native import Error, Policy
from .._spaces import inputs
from ._check import compare_actions
from ._describe import describe
from ._normalizer import describe_normalizer, find_normalizer, read_normalizer
from ._notes import WRITER, Notes, decode_single, encode, read_numbers


def to_bytes(model: BaseAlgorithm, vec_normalize: VecNormalize | None = None) -> bytes:
    """The state dict, with notes of the activation, bounds, normaliser and temperature."""
    return _export(model, vec_normalize)[0]


def to_policy(model: BaseAlgorithm, vec_normalize: VecNormalize | None = None) -> Policy:
    """The actor alone. This is `Policy.from_sb3`."""
    return _export(model, vec_normalize)[1]


def load_bytes(
    model: BaseAlgorithm, data: bytes, vec_normalize: VecNormalize | None = None
) -> None:
    """Loads the weights and temperature into `model`, and the normaliser into `vec_normalize`."""
    described, (tensors, notes) = describe(model), _parse(data)
    for key, own in described.items():
        noted = notes.get(key, own)
        is_list = key.startswith("action_space.") or key == "clip_mean"
        if not (
            np.array_equal(decode_single(noted), decode_single(own)) if is_list else noted == own
        ):
            raise Error(f"the file was saved with another {key}")
    tensors = _match_tensors(model, tensors)
    env = find_normalizer(model, vec_normalize)
    attributes = read_normalizer(model, env, notes)
    is_noted = "log_ent_coef" in notes
    log_temperature = read_numbers(notes, "log_ent_coef", 1).item() if is_noted else None
    policy = Policy._from_state_dict(data, [])

    old_tensors = copy.deepcopy(model.policy.state_dict())
    old_attributes = [(owner, name, getattr(owner, name)) for owner, name, _ in attributes]
    try:
        _assign(model, tensors, attributes)
        compare_actions(policy, model, env)
    except BaseException:
        _assign(model, old_tensors, old_attributes)
        raise
    if log_temperature is not None and model.log_ent_coef is not None:
        model.log_ent_coef.data.fill_(log_temperature)
    elif log_temperature is not None:
        model.ent_coef = math.exp(log_temperature)
        model.ent_coef_tensor.fill_(model.ent_coef)


def _assign(
    model: BaseAlgorithm, tensors: Mapping[str, Any], attributes: list[tuple[object, str, object]]
) -> None:
    model.policy.load_state_dict(tensors)
    for owner, name, value in attributes:
        setattr(owner, name, value)


def _export(model: BaseAlgorithm, vec_normalize: VecNormalize | None) -> tuple[bytes, Policy]:
    """The state dict and its actor, which has been seen to act as the model does."""
    notes, env = describe(model), find_normalizer(model, vec_normalize)
    notes |= describe_normalizer(model, env)
    if notes["algorithm"] == "sac":
        learned = model.log_ent_coef is not None
        # A fixed temperature may be 0, which has no logarithm.
        log = model.log_ent_coef.item() if learned else math.log(max(float(model.ent_coef), 1e-20))
        notes["log_ent_coef"] = encode(log)
    # Tensors that share memory cannot be saved, so each is copied.
    tensors = model.policy.state_dict().items()
    copies = {key: value.cpu().contiguous().clone() for key, value in tensors}
    data = safetensors.torch.save(copies, notes)
    policy = Policy._from_state_dict(data, inputs(model.observation_space))
    compare_actions(policy, model, env)
    return data, policy


def _parse(data: bytes) -> tuple[dict[str, Any], Notes]:
    try:
        tensors = safetensors.torch.load(data)
    except safetensors.SafetensorError as error:
        raise Error(f"this is not a state dict in safetensors: {error}") from None
    # The library gives the metadata only of a file on disk.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    notes = header.get("__metadata__") or {}
    if "format" in notes and notes["format"].startswith(WRITER):
        raise Error(f"this is a {notes['format']}; SB3 takes a learner's state_dict()")
    if notes.get("writer") != WRITER:
        raise Error("the file has no notes; use model.policy.load_state_dict(load_file(path))")
    return tensors, notes


def _match_tensors(model: BaseAlgorithm, tensors: Mapping[str, Any]) -> dict[str, Any]:
    """The file's tensors under the model's keys. `load_state_dict` would stop half done."""
    own = model.policy.state_dict()
    found = {_plain(key): tensor for key, tensor in tensors.items()}
    expected = {_plain(key): tensor for key, tensor in own.items()}
    for key in sorted(expected.keys() | found.keys()):
        shapes = [list(side[key].shape) if key in side else "none" for side in (expected, found)]
        if shapes[0] != shapes[1]:
            raise Error(f"{key}: the model has {shapes[0]}, and the file has {shapes[1]}")
    return {key: found[_plain(key)] for key in own}


def _plain(key: str) -> str:
    return ".".join(part for part in key.split(".") if part not in ("_orig_mod", "module"))
