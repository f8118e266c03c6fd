"""Small SB3 models, with weights large enough to reach every clip."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import nn

from support import TORQUES, VECTOR, Noise


def make(
    algorithm: type,
    observations: spaces.Space = VECTOR,
    actions: spaces.Space = TORQUES,
    *,
    wrap: Callable[[Any], Any] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Any:
    env = DummyVecEnv([lambda: Noise(observations, actions)])
    env = wrap(env) if wrap else env
    usual = "MultiInputPolicy" if isinstance(observations, spaces.Dict) else "MlpPolicy"
    settings["policy_kwargs"] = {"net_arch": [5, 4]} | settings.get("policy_kwargs", {})
    model = algorithm(settings.pop("policy", usual), env, seed=seed, **settings)
    for parameter in model.policy.parameters():
        nn.init.normal_(parameter, std=0.6)
    env.reset()
    for _ in range(20):
        env.step(np.array([actions.sample()]))
    return model


def samples(model: Any) -> list[Any]:
    model.observation_space.seed(1)
    return [model.observation_space.sample() for _ in range(20)]


def predict(model: Any, observations: list[Any]) -> Any:
    env = model.get_vec_normalize_env()
    seen = [env.normalize_obs(one) if env else one for one in observations]
    return np.array([model.predict(one, deterministic=True)[0].ravel() for one in seen])


def act(actor: Any, observations: list[Any]) -> Any:
    return np.array([np.ravel(actor.act(one)) for one in observations])
