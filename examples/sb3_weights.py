"""Moves a Stable-Baselines3 policy to policy-kernels and back, with all that shapes its actions.

Copy this file next to your training script. It needs stable-baselines3 and safetensors.

    sb3_weights.save(model, "policy.safetensors", vec_normalize)
    sb3_weights.load(model, "tuned.safetensors", vec_normalize)

Both raise ValueError, and change nothing, if the policy would act differently on the other side.
"""

import math
import struct
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

WRITER = "policy-kernels"
ACTIVATIONS = {
    nn.ReLU: "relu",
    nn.Tanh: "tanh",
    nn.Sigmoid: "sigmoid",
    nn.Identity: "identity",
    nn.ELU: "elu",
    nn.SiLU: "silu",
    nn.GELU: "gelu",
    nn.LeakyReLU: "leaky_relu",
}
SETTINGS = ("clip_obs", "clip_reward", "gamma", "epsilon")
Notes = dict[str, str]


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
    if vec_normalize is None:
        vec_normalize = model.get_vec_normalize_env()
    notes, layers = _describe(model, keys)
    notes |= _describe_normalizer(model, vec_normalize)
    if notes["algorithm"] == "sac":
        learned = model.log_ent_coef is not None
        # A fixed temperature may be 0, which has no logarithm.
        log = model.log_ent_coef.item() if learned else math.log(max(float(model.ent_coef), 1e-20))
        notes["log_ent_coef"] = _encode(log)
    _compare_actions(model, vec_normalize, notes, layers)
    tensors = model.policy.state_dict()
    save_file(
        {key: value.cpu().contiguous().clone() for key, value in tensors.items()}, path, notes
    )


def load(
    model: BaseAlgorithm,
    path: str | PathLike[str],
    vec_normalize: VecNormalize | None = None,
    *,
    keys: Sequence[str] = (),
) -> None:
    """Loads the weights and temperature into `model`, and the normaliser into `vec_normalize`."""
    if vec_normalize is None:
        vec_normalize = model.get_vec_normalize_env()
    with safe_open(path, "pt") as file:
        notes = file.metadata() or {}
    if notes.get("writer") != WRITER:
        raise ValueError("the file has no notes; use model.policy.load_state_dict(load_file(path))")
    for key, own in _describe(model, keys)[0].items():
        noted = notes.get(key, own)
        is_list = key.startswith("action_space.") or key == "clip_mean"
        if not (np.array_equal(_single(noted), _single(own)) if is_list else noted == own):
            raise ValueError(f"the file was saved with another {key}")
    tensors = _match_tensors(model, load_file(path))
    attributes = _read_normalizer(model, vec_normalize, notes)
    log_temperature = _read(notes, "log_ent_coef", 1).item() if "log_ent_coef" in notes else None

    model.policy.load_state_dict(tensors)
    for owner, name, value in attributes:
        setattr(owner, name, value)
    if log_temperature is not None and model.log_ent_coef is not None:
        model.log_ent_coef.data.fill_(log_temperature)
    elif log_temperature is not None:
        model.ent_coef = math.exp(log_temperature)
        model.ent_coef_tensor.fill_(model.ent_coef)


def _describe(model: BaseAlgorithm, keys: Sequence[str]) -> tuple[Notes, list[nn.Linear]]:
    """The notes on the actor, and its layers."""
    policy = _unwrap(model.policy)
    if hasattr(policy, "lstm_actor"):
        raise ValueError("a recurrent policy, such as RecurrentPPO's, is not supported")
    actor = _unwrap(getattr(policy, "actor", getattr(policy, "q_net", policy)))
    if isinstance(policy, ActorCriticPolicy):
        body = _unwrap(policy.mlp_extractor)
        algorithm, parts = "ppo", [getattr(body, "policy_net", body), policy.action_net]
    elif hasattr(actor, "latent_pi"):
        algorithm, parts = "sac", [actor.latent_pi, actor.mu]
    elif hasattr(actor, "mu"):
        algorithm, parts = "td3", [actor.mu]
    elif hasattr(actor, "q_net"):
        algorithm, parts = "dqn", [actor.q_net]
    else:
        raise ValueError(f"{type(model).__name__} is not supported")

    notes = {"writer": WRITER, "algorithm": algorithm}
    notes |= _describe_observations(model.observation_space, keys)
    notes |= _describe_actions(model.action_space, policy.squash_output)
    extractor = type(_unwrap(getattr(actor, "pi_features_extractor", actor.features_extractor)))
    if extractor not in (FlattenExtractor, CombinedExtractor):
        raise ValueError(f"the features extractor {extractor.__name__} is not supported")

    modules = [module for part in parts for module in _members(part)]
    if algorithm == "td3" and type(modules[-1]) is nn.Tanh:
        modules.pop()
    if algorithm == "sac" and type(modules[-1]) is nn.Hardtanh:
        notes["clip_mean"] = _encode(modules.pop().max_val)
    for index, module in enumerate(modules):
        if type(module) not in (ACTIVATIONS if index % 2 else [nn.Linear]):
            raise ValueError(f"{type(module).__name__} is not supported there in the actor")
    activations = {type(module) for module in modules[1::2]} or {policy.activation_fn}
    if len(activations) > 1:
        raise ValueError("more than one kind of activation is not supported")
    activation = activations.pop()
    if activation not in ACTIVATIONS:
        raise ValueError(f"the activation {activation.__name__} is not supported")
    return notes | {"activation": ACTIVATIONS[activation]}, modules[::2]


def _describe_observations(space: spaces.Space[Any], keys: Sequence[str]) -> Notes:
    for part in _parts(space):
        if is_image_space(part):
            raise ValueError("uint8 images are not supported, as SB3 scales and transposes them")
        if not isinstance(part, spaces.Box | spaces.MultiBinary):
            name = type(part).__name__
            raise ValueError(f"{name} observations are not supported; wrap in FlattenObservation")
    # Gymnasium sorts the keys, so this is seldom the order in which they were written.
    order = list(space.spaces) if isinstance(space, spaces.Dict) else []
    if list(keys) != order:
        raise ValueError(
            f"SB3 joins this observation's keys in the order {order}; "
            f"do the same on the device, and pass keys={order}"
        )
    return {"observation_keys": " ".join(order)} if order else {}


def _describe_actions(space: spaces.Space[Any], squash_output: bool) -> Notes:
    if isinstance(space, spaces.Box):
        return {
            "action_space.low": _encode(space.low),
            "action_space.high": _encode(space.high),
            "squash_output": _flag(squash_output),
        }
    if not isinstance(space, spaces.Discrete) or space.start != 0:
        raise ValueError(f"{space} actions are not supported")
    return {}


def _describe_normalizer(model: BaseAlgorithm, env: VecNormalize | None) -> Notes:
    # An on-policy model keeps this only under VecNormalize, and still has it after `model.load`.
    was_wrapped = hasattr(model, "rollout_buffer") and model._last_original_obs is not None
    if env is None and was_wrapped:
        raise ValueError("the model was trained with VecNormalize; pass it as vec_normalize")
    if env is None or not (env.norm_obs or env.norm_reward):
        return {"normalization": "none", "norm_reward": "false"}
    width = spaces.flatdim(model.observation_space)
    mean, variance, count = np.zeros(width), np.ones(width), 1e-4
    if env.norm_obs:
        moments = _observation_moments(model, env)
        mean = np.concatenate([part.mean.ravel() for part in moments])
        variance = np.concatenate([part.var.ravel() for part in moments])
        count = moments[0].count
    lists = {"obs_rms.mean": mean, "obs_rms.var": variance, "obs_rms.count": count}
    lists |= {f"ret_rms.{name}": getattr(env.ret_rms, name) for name in ("mean", "var", "count")}
    lists |= {name: getattr(env, name) for name in SETTINGS}
    return {key: _encode(values) for key, values in lists.items()} | {
        "normalization": "VecNormalize" if env.norm_obs else "none",
        "norm_reward": _flag(env.norm_reward),
        "training": _flag(env.training),
    }


def _read_normalizer(
    model: BaseAlgorithm, env: VecNormalize | None, notes: Notes
) -> list[tuple[object, str, object]]:
    """The attributes to set, each with its owner and its value."""
    observations = notes.get("normalization") == "VecNormalize"
    rewards = notes.get("norm_reward") == "true"
    if env is None:
        if observations or rewards:
            raise ValueError("the file has a normaliser; pass a VecNormalize as vec_normalize")
        return []
    if env.norm_obs != observations:
        raise ValueError(f"the file needs a VecNormalize with norm_obs={observations}")
    attributes: list[tuple[object, str, object]] = []
    if "norm_reward" in notes:
        attributes.append((env, "norm_reward", rewards))
    if observations or rewards:
        attributes += [(env, name, _read(notes, name, 1).item()) for name in SETTINGS]
        for name in ("mean", "var", "count"):
            attributes.append((env.ret_rms, name, _read(notes, f"ret_rms.{name}", 1)[0]))
    if observations:
        moments, width = _observation_moments(model, env), spaces.flatdim(model.observation_space)
        shapes = [part.mean.shape for part in moments]
        for name in ("mean", "var"):
            pieces = _split(_read(notes, f"obs_rms.{name}", width), shapes)
            attributes += [(part, name, piece) for part, piece in zip(moments, pieces, strict=True)]
        attributes += [(part, "count", _read(notes, "obs_rms.count", 1).item()) for part in moments]
    return attributes


def _observation_moments(model: BaseAlgorithm, env: VecNormalize) -> list[Any]:
    space = model.observation_space
    if isinstance(space, spaces.Dict) and set(env.norm_obs_keys or ()) != set(space.spaces):
        raise ValueError("norm_obs_keys that leave out a key are not supported")
    is_dict = isinstance(space, spaces.Dict)
    moments = [env.obs_rms[key] for key in space.spaces] if is_dict else [env.obs_rms]
    if [part.mean.shape for part in moments] != [part.shape for part in _parts(space)]:
        raise ValueError("the VecNormalize has another shape; put it outside any VecFrameStack")
    return moments


def _match_tensors(model: BaseAlgorithm, tensors: Mapping[str, Any]) -> dict[str, Any]:
    """The file's tensors under the model's keys. `load_state_dict` would stop half done."""
    own = model.policy.state_dict()
    found = {_plain(key): tensor for key, tensor in tensors.items()}
    expected = {_plain(key): tensor for key, tensor in own.items()}
    for key in sorted(expected.keys() | found.keys()):
        shapes = [list(side[key].shape) if key in side else "none" for side in (expected, found)]
        if shapes[0] != shapes[1]:
            raise ValueError(f"{key}: the model has {shapes[0]}, and the file has {shapes[1]}")
    return {key: found[_plain(key)] for key in own}


def _compare_actions(
    model: BaseAlgorithm, env: VecNormalize | None, notes: Notes, layers: list[nn.Linear]
) -> None:
    """Acts as the device will, from the layers and the notes alone, and compares with SB3."""
    space, generator = model.observation_space, np.random.default_rng(0)
    # Small observations keep the actions from saturating, and large ones reach every clip.
    raw = generator.normal(size=(64, spaces.flatdim(space))) * np.geomspace(0.01, 10, 64)[:, None]
    x = raw
    if notes["normalization"] == "VecNormalize":
        mean, clip = _decode(notes["obs_rms.mean"]), _decode(notes["clip_obs"])
        deviation = np.sqrt(_decode(notes["obs_rms.var"]) + _decode(notes["epsilon"]))
        raw = mean + raw * deviation
        x = np.clip((raw - mean) / deviation, -clip, clip)
    activation = next(kind() for kind, name in ACTIVATIONS.items() if name == notes["activation"])
    for index, layer in enumerate(layers):
        weight, bias = (part.detach().cpu().double().numpy() for part in (layer.weight, layer.bias))
        x = (activation(torch.from_numpy(x)).numpy() if index else x) @ weight.T + bias

    pieces = _split(raw, [part.shape for part in _parts(space)])
    seen = dict(zip(space, pieces, strict=True)) if isinstance(space, spaces.Dict) else pieces[0]
    actions = model.predict(seen if env is None else env.normalize_obs(seen), deterministic=True)[0]
    # SB3 rounds to single precision, so its error grows with the outputs.
    tolerance = 1e-4 * (1 + np.abs(x).max(axis=1, keepdims=True))
    if "action_space.low" in notes:
        low, high = _decode(notes["action_space.low"]), _decode(notes["action_space.high"])
        if "clip_mean" in notes:
            x = np.clip(x, -_decode(notes["clip_mean"]), _decode(notes["clip_mean"]))
        if notes["squash_output"] == "true":
            x, tolerance = low + (np.tanh(x) + 1) / 2 * (high - low), tolerance * (high - low)
        error = np.abs(np.clip(x, low, high) - actions.reshape(x.shape))
    else:
        error = x.max(axis=1, keepdims=True) - np.take_along_axis(x, actions[:, None], axis=1)
    if not np.all(error <= tolerance):
        raise ValueError(
            f"the plain network is off from model.predict by {error.max():.3g}; "
            "the policy does something that a file cannot hold"
        )


def _unwrap(module: nn.Module) -> nn.Module:
    """The module inside any torch.compile and data-parallel wrappers."""
    inner = getattr(module, "_orig_mod", getattr(module, "module", None))
    return module if inner is None else _unwrap(inner)


def _plain(key: str) -> str:
    return ".".join(part for part in key.split(".") if part not in ("_orig_mod", "module"))


def _members(module: nn.Module) -> list[nn.Module]:
    module = _unwrap(module)
    return [_unwrap(member) for member in module] if type(module) is nn.Sequential else [module]


def _parts(space: spaces.Space[Any]) -> list[spaces.Space[Any]]:
    return list(space.spaces.values()) if isinstance(space, spaces.Dict) else [space]


def _split(values: np.ndarray, shapes: list[tuple[int, ...]]) -> list[np.ndarray]:
    """Cuts the last axis into pieces of these shapes."""
    pieces = np.split(values, np.cumsum([math.prod(shape) for shape in shapes])[:-1], axis=-1)
    return [
        piece.reshape(values.shape[:-1] + shape)
        for piece, shape in zip(pieces, shapes, strict=True)
    ]


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _encode(values: Any) -> str:
    return " ".join(struct.pack(">d", value).hex() for value in np.ravel(values))


def _decode(text: str) -> np.ndarray:
    words = [bytes.fromhex(word) for word in text.split()]
    if any(len(word) not in (4, 8) for word in words):
        raise ValueError("a number in the file's notes is damaged")
    return np.array([struct.unpack(">f" if len(word) == 4 else ">d", word)[0] for word in words])


def _single(text: str) -> np.ndarray:
    return _decode(text).astype(np.float32)


def _read(notes: Notes, key: str, length: int) -> np.ndarray:
    values = _decode(notes.get(key, ""))
    if len(values) != length:
        raise ValueError(f"the file notes {len(values)} numbers for {key}, not {length}")
    return values
