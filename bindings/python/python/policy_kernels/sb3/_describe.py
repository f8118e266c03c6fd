"""Reads from a live model how its actor is built."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from torch import nn

from .._native import Error
from .._spaces import inputs
from ._notes import WRITER, Notes, encode, flag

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


def describe(model: BaseAlgorithm) -> Notes:
    """The notes on the actor. One that a policy file cannot hold is refused by name."""
    if not isinstance(model, BaseAlgorithm):
        raise TypeError(f"model: expected a Stable-Baselines3 model, found {type(model).__name__}")
    policy = unwrap(model.policy)
    if hasattr(policy, "lstm_actor"):
        raise Error("a recurrent policy, such as RecurrentPPO's, is not supported")
    actor = unwrap(getattr(policy, "actor", getattr(policy, "q_net", policy)))
    if isinstance(policy, ActorCriticPolicy):
        body = unwrap(policy.mlp_extractor)
        algorithm, parts = "ppo", [getattr(body, "policy_net", body), policy.action_net]
    elif hasattr(actor, "latent_pi"):
        algorithm, parts = "sac", [actor.latent_pi, actor.mu]
    elif hasattr(actor, "mu"):
        algorithm, parts = "td3", [actor.mu]
    elif hasattr(actor, "q_net"):
        algorithm, parts = "dqn", [actor.q_net]
    else:
        raise Error(f"{type(model).__name__} is not supported")

    notes = {"writer": WRITER, "algorithm": algorithm}
    notes |= _describe_observations(model.observation_space)
    notes |= _describe_actions(model.action_space, policy.squash_output)
    extractor = type(unwrap(getattr(actor, "pi_features_extractor", actor.features_extractor)))
    if extractor not in (FlattenExtractor, CombinedExtractor):
        raise Error(f"the features extractor {extractor.__name__} is not supported")

    modules = [module for part in parts for module in _members(part)]
    if algorithm == "td3" and type(modules[-1]) is nn.Tanh:
        modules.pop()
    if algorithm == "sac" and type(modules[-1]) is nn.Hardtanh:
        notes["clip_mean"] = encode(modules.pop().max_val)
    for index, module in enumerate(modules):
        if type(module) not in (ACTIVATIONS if index % 2 else [nn.Linear]):
            raise Error(f"{type(module).__name__} is not supported there in the actor")
    activations = {type(module) for module in modules[1::2]} or {policy.activation_fn}
    if len(activations) > 1:
        raise Error("more than one kind of activation is not supported")
    activation = activations.pop()
    if activation not in ACTIVATIONS:
        raise Error(f"the activation {activation.__name__} is not supported")
    return notes | {"activation": ACTIVATIONS[activation]}


def _describe_observations(space: spaces.Space[Any]) -> Notes:
    for part in space_parts(space):
        if is_image_space(part):
            raise Error("uint8 images are not supported, as SB3 scales and transposes them")
        if not isinstance(part, spaces.Box | spaces.MultiBinary):
            name = type(part).__name__
            raise Error(f"{name} observations are not supported; wrap in FlattenObservation")
    is_dict = isinstance(space, spaces.Dict)
    return {"observation_keys": " ".join(key for key, _ in inputs(space))} if is_dict else {}


def _describe_actions(space: spaces.Space[Any], squash_output: bool) -> Notes:
    if isinstance(space, spaces.Box):
        return {
            "action_space.low": encode(space.low),
            "action_space.high": encode(space.high),
            "squash_output": flag(squash_output),
        }
    if not isinstance(space, spaces.Discrete) or space.start != 0:
        raise Error(f"{space} actions are not supported")
    return {}


def unwrap(module: nn.Module) -> nn.Module:
    """The module inside any torch.compile and data-parallel wrappers."""
    inner = getattr(module, "_orig_mod", getattr(module, "module", None))
    return module if inner is None else unwrap(inner)


def _members(module: nn.Module) -> list[nn.Module]:
    module = unwrap(module)
    return [unwrap(member) for member in module] if type(module) is nn.Sequential else [module]


def space_parts(space: spaces.Space[Any]) -> list[spaces.Space[Any]]:
    return list(space.spaces.values()) if isinstance(space, spaces.Dict) else [space]


def split(values: NDArray[Any], shapes: list[tuple[int, ...]]) -> list[NDArray[Any]]:
    """Cuts the last axis into pieces of these shapes."""
    pieces = np.split(values, np.cumsum([math.prod(shape) for shape in shapes])[:-1], axis=-1)
    return [
        piece.reshape(values.shape[:-1] + shape)
        for piece, shape in zip(pieces, shapes, strict=True)
    ]
