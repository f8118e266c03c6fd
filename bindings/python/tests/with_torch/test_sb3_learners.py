"""A learner comes from SB3 in one call, and goes back in one."""

from typing import Any

import numpy as np
import pytest
import torch
from gymnasium import spaces
from models import act, make, predict, samples
from sb3_contrib import TQC
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

from policy_kernels import Error, Learner
from support import SENSORS, TORQUES, VECTOR, Noise, manual_programs

CHOICES = spaces.Discrete(3)


@pytest.mark.parametrize("wrap", [None, VecNormalize])
@pytest.mark.parametrize(
    ("algorithm", "observations", "actions"),
    [
        (SAC, VECTOR, TORQUES),
        (SAC, SENSORS, TORQUES),
        (TD3, VECTOR, TORQUES),
        (PPO, VECTOR, TORQUES),
        (PPO, VECTOR, CHOICES),
        (A2C, VECTOR, TORQUES),
        (DQN, VECTOR, CHOICES),
    ],
)
def test_the_round_trip(algorithm: type, observations: Any, actions: Any, wrap: Any) -> None:
    model, other = (make(algorithm, observations, actions, wrap=wrap, seed=seed) for seed in (0, 1))
    learner, seen = Learner.from_sb3(model, capacity=64, batch=8), samples(model)
    np.testing.assert_allclose(act(learner, seen), predict(model, seen), atol=1e-4)

    learner.to_sb3(other)
    torch.testing.assert_close(other.policy.state_dict(), model.policy.state_dict(), rtol=0, atol=0)

    before = learner.weights
    learner.learn(Noise(observations, actions), 200)
    assert np.any(learner.weights != before)
    learner.to_sb3(other)
    np.testing.assert_allclose(predict(other, seen), act(learner, seen), atol=1e-4)
    if wrap:
        assert other.env.ret_rms.count == pytest.approx(model.env.ret_rms.count + 200)
    other.learn(4)


@pytest.mark.parametrize(("start", "learns"), [("auto_0.2", True), (0.2, False)])
def test_the_temperature_comes_and_goes(start: Any, learns: bool) -> None:
    model = make(SAC, ent_coef=start)
    learner = Learner.from_sb3(model)
    assert learner.settings["temperature"] == pytest.approx(0.2)
    assert learner.settings["learn_temperature"] == learns
    Learner.from_sb3(model, temperature=0.03).to_sb3(model)
    alpha = model.log_ent_coef.exp() if learns else model.ent_coef_tensor
    assert alpha.item() == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("algorithm", "theirs", "ours"),
    [
        (
            SAC,
            {"learning_rate": lambda left: 2e-3 * left, "tau": 0.02, "target_entropy": -0.5},
            {"learning_rate": 2e-3, "tau": 0.02, "target_entropy": -0.5},
        ),
        (
            TD3,
            {"policy_delay": 3, "action_noise": NormalActionNoise(np.zeros(2), np.full(2, 0.3))},
            {"policy_delay": 3, "exploration_noise": 0.3},
        ),
        (
            DQN,
            {"actions": CHOICES, "target_update_interval": 400, "gamma": 0.9},
            {"tau": 1, "target_interval": 100, "gamma": 0.9},
        ),
        (
            PPO,
            {"gae_lambda": 0.8, "n_epochs": 3, "clip_range": 0.1, "ent_coef": 0.02},
            {"lambda": 0.8, "epochs": 3, "clip_range": 0.1, "entropy_weight": 0.02},
        ),
    ],
)
def test_settings_come_along(algorithm: type, theirs: dict, ours: dict) -> None:
    settings = Learner.from_sb3(make(algorithm, **theirs)).settings
    assert {name: settings[name] for name in ours} == pytest.approx(ours)


def test_the_critics_may_have_other_widths() -> None:
    model = make(PPO, policy_kwargs={"net_arch": {"pi": [], "vf": [7, 2]}})
    assert len(Learner.from_sb3(model).weights) == 4 * 2 + (4 * 7 + 8 * 2 + 3) + 2


def test_the_manuals_program_runs() -> None:
    for program in manual_programs(needs_sb3=True):
        exec(program, {})


def test_what_cannot_go_on_learning_is_named() -> None:
    models = {"gSDE": make(SAC, use_sde=True), "TQC": make(TQC), "DDPG": make(DDPG)}
    for cause, model in models.items():
        with pytest.raises(Error, match=cause):
            Learner.from_sb3(model)
