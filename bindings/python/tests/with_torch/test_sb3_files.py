"""`Policy.from_sb3`, `sb3.save` and `sb3.load`, against SB3 and the command."""

import runpy
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
from gymnasium import spaces
from models import act, make, predict, samples
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sb3_contrib import ARS, QRDQN, TQC, CrossQ, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn

from policy_kernels import Error, Policy
from policy_kernels.sb3 import load, save
from support import ROOT, SENSORS, VECTOR, command


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "policy.safetensors"


def assert_travels(
    path: Path,
    *arguments: Any,
    keys: Sequence[str] = (),
    change: Callable[[Any], None] = lambda model: None,
    **settings: Any,
) -> None:
    """The policy, and a second model that loads the file, must act as the first model does."""
    model, other = (make(*arguments, seed=seed, **settings) for seed in (0, 1))
    change(model)
    policy, observations = Policy.from_sb3(model), samples(model)
    expected = predict(model, observations)
    np.testing.assert_allclose(act(policy, observations), expected, atol=1e-4)
    assert [key for key, _ in policy.inputs] == list(keys)

    save(model, path, keys=keys)
    converted = path.with_name("converted.safetensors")
    command("convert", path, converted).check_returncode()
    assert converted.read_bytes() == bytes(policy)
    load(other, path, keys=keys)
    np.testing.assert_array_equal(predict(other, observations), expected)


def assert_refused(path: Path, cause: str, model: Any, **arguments: Any) -> None:
    with pytest.raises(Error, match=cause):
        save(model, path, **arguments)
    assert not path.exists()


def test_every_algorithm_travels(path: Path) -> None:
    for wrap in (None, lambda env: VecNormalize(env, clip_obs=1.0)):
        for algorithm in (SAC, TQC, TD3, DDPG, PPO, A2C):
            assert_travels(path, algorithm, wrap=wrap)
        for algorithm in (DQN, PPO):
            assert_travels(path, algorithm, VECTOR, spaces.Discrete(3), wrap=wrap)


def test_settings_travel(path: Path) -> None:
    for activation in (nn.Sigmoid, nn.ELU, nn.SiLU, nn.GELU, nn.LeakyReLU):
        assert_travels(path, TD3, policy_kwargs={"activation_fn": activation})
    for algorithm in (SAC, TQC, PPO, A2C):
        assert_travels(path, algorithm, use_sde=True, wrap=VecNormalize)
    assert_travels(path, TD3, policy_kwargs={"net_arch": []})
    assert_travels(path, SAC, wrap=lambda env: VecNormalize(env, norm_obs=False))
    assert_travels(path, PPO, use_sde=True, policy_kwargs={"squash_output": True})
    for clip_mean in (0.0, 0.3):
        assert_travels(path, SAC, use_sde=True, policy_kwargs={"clip_mean": clip_mean})


def test_other_spaces_travel(path: Path) -> None:
    assert_travels(path, SAC, SENSORS, keys=["angle", "speed"], wrap=VecNormalize)
    assert_travels(path, PPO, spaces.MultiBinary(4), spaces.Box(-1, 3, (2, 2)))
    assert_travels(path, PPO, spaces.Box(0, 9, (4,), np.uint8))


def test_a_compiled_policy_travels(path: Path) -> None:
    def change(model: PPO) -> None:
        model.policy.mlp_extractor = torch.compile(model.policy.mlp_extractor, backend="eager")
        model.policy = torch.compile(model.policy, backend="eager")

    assert_travels(path, PPO, change=change)


def test_the_temperature_and_the_reward_scale_travel(path: Path) -> None:
    def wrap(env: Any) -> VecNormalize:
        return VecNormalize(env, clip_reward=np.inf, gamma=0.5)

    source = make(SAC, ent_coef=0.05, wrap=wrap)
    save(source, path)
    learned, fixed = (make(SAC, ent_coef=start, wrap=VecNormalize) for start in ("auto", 1.0))
    load(learned, path)
    save(learned, path)
    load(fixed, path)
    assert learned.log_ent_coef.exp().item() == pytest.approx(0.05)
    assert fixed.ent_coef_tensor.item() == pytest.approx(0.05)
    assert (fixed.env.clip_reward, fixed.env.gamma) == (np.inf, 0.5)
    assert fixed.env.ret_rms.var == source.env.ret_rms.var


def test_the_crates_export_loads_both_ways(path: Path) -> None:
    example = ["cargo", "run", "--release", "--features", "safetensors", "--example", "fine_tune"]
    subprocess.run([*example, "--", "--out", path], cwd=ROOT, check=True)
    model = SAC("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [32, 32]})
    model.policy.load_state_dict(load_file(path))
    load(model, path)
    assert model.log_ent_coef.item() < 0


def test_observations_are_refused_by_name(path: Path) -> None:
    assert_refused(path, r"keys=\['angle', 'speed'\]", make(PPO, SENSORS))
    assert_refused(path, "in the order", make(PPO, SENSORS), keys=["speed", "angle"])
    assert_refused(path, "uint8 images", make(PPO, spaces.Box(0, 255, (4, 4, 1), np.uint8)))
    assert_refused(path, "Discrete observations", make(PPO, spaces.Discrete(4)))
    partly = make(PPO, SENSORS, wrap=lambda env: VecNormalize(env, norm_obs_keys=["speed"]))
    assert_refused(path, "norm_obs_keys", partly, keys=["angle", "speed"])
    stacked = make(PPO, wrap=lambda env: VecFrameStack(VecNormalize(env), 2))
    assert_refused(path, "VecFrameStack", stacked)


def test_policies_are_refused_by_name(path: Path) -> None:
    class Doubled(FlattenExtractor):
        def forward(self, observations: torch.Tensor) -> torch.Tensor:
            return 2 * super().forward(observations)

    for cause, model in {
        "MultiDiscrete": make(PPO, VECTOR, spaces.MultiDiscrete([2, 2])),
        "MultiBinary": make(PPO, VECTOR, spaces.MultiBinary(2)),
        "Doubled": make(SAC, policy_kwargs={"features_extractor_class": Doubled}),
        "Mish": make(PPO, policy_kwargs={"activation_fn": nn.Mish}),
        "RecurrentPPO": make(RecurrentPPO, policy="MlpLstmPolicy"),
        "QRDQN": make(QRDQN, VECTOR, spaces.Discrete(2)),
        "BatchRenorm": make(CrossQ),
        "ARS": make(ARS),
    }.items():
        assert_refused(path, cause, model)


def test_what_only_running_shows_is_refused(path: Path) -> None:
    for model in (make(PPO), make(PPO, VECTOR, spaces.Discrete(3))):
        model.policy.action_net.register_forward_hook(lambda _, __, output: -output)
        assert_refused(path, "off from model.predict", model)


def test_a_forgotten_normalizer_is_refused(path: Path) -> None:
    archive = path.with_suffix(".zip")
    make(PPO, wrap=VecNormalize, n_steps=4, batch_size=4).learn(4).save(archive)
    assert_refused(path, "trained with VecNormalize", PPO.load(archive))


def test_a_refused_load_changes_nothing(path: Path) -> None:
    save(make(SAC, wrap=VecNormalize), path)
    for cause, model in {
        "another algorithm": make(TD3, wrap=VecNormalize),
        "another activation": make(SAC, policy_kwargs={"activation_fn": nn.Tanh}),
        "another action_space.low": make(SAC, VECTOR, spaces.Box(-1, 1, (2,))),
        "pass a VecNormalize": make(SAC, seed=1),
        "the model has": make(SAC, wrap=VecNormalize, policy_kwargs={"net_arch": [5, 3]}),
        "norm_obs=True": make(SAC, seed=1, wrap=lambda env: VecNormalize(env, norm_obs=False)),
    }.items():
        observations = [VECTOR.sample() for _ in range(4)]
        before = predict(model, observations)
        with pytest.raises(Error, match=cause):
            load(model, path)
        np.testing.assert_array_equal(predict(model, observations), before)

    with safe_open(path, "pt") as file:
        notes = file.metadata()
    model = make(SAC, wrap=VecNormalize)
    for cause, damaged in {
        "no notes": None,
        "obs_rms.var": notes | {"obs_rms.var": ""},
    }.items():
        save_file(model.policy.state_dict(), path, damaged)
        with pytest.raises(Error, match=cause):
            load(model, path)


def test_an_activation_with_another_setting_is_caught() -> None:
    model = make(TD3, policy_kwargs={"activation_fn": lambda: nn.LeakyReLU(0.2)})
    with pytest.raises(Error, match="off from model.predict"):
        Policy.from_sb3(model)


def test_a_model_that_would_act_otherwise_is_put_back(path: Path) -> None:
    save(make(TD3, wrap=VecNormalize, policy_kwargs={"activation_fn": nn.LeakyReLU}), path)
    steeper = {"activation_fn": lambda: nn.LeakyReLU(0.2)}
    model = make(TD3, wrap=VecNormalize, seed=1, policy_kwargs=steeper)
    before = predict(model, samples(model))
    with pytest.raises(Error, match="off from model.predict"):
        load(model, path)
    np.testing.assert_array_equal(predict(model, samples(model)), before)


def test_a_channel_that_hardly_varies_passes_the_check() -> None:
    model = make(PPO, wrap=VecNormalize)
    model.env.obs_rms.mean[0], model.env.obs_rms.var[0] = 9.81, 1e-12
    assert Policy.from_sb3(model).observation_len == 3


def test_a_loaded_model_takes_its_normaliser_as_an_argument(tmp_path: Path) -> None:
    model = make(SAC, wrap=VecNormalize)
    model.save(tmp_path / "model.zip")
    model.env.save(tmp_path / "normalizer.pkl")
    normalizer = VecNormalize.load(tmp_path / "normalizer.pkl", model.env.venv)
    policy = Policy.from_sb3(SAC.load(tmp_path / "model.zip"), normalizer)
    assert bytes(policy) == bytes(Policy.from_sb3(model))
    with pytest.raises(TypeError, match="expected a Stable-Baselines3 model, found str"):
        Policy.from_sb3("model.zip")
    with pytest.raises(TypeError, match="expected a VecNormalize, found str"):
        Policy.from_sb3(model, "normalizer.pkl")


def test_a_file_of_another_kind_is_named(path: Path) -> None:
    model = make(SAC)
    for cause, data in {
        "not a state dict": b"PK\x03\x04",
        "this is a policy-kernels policy": bytes(Policy.from_sb3(model)),
    }.items():
        path.write_bytes(data)
        with pytest.raises(Error, match=cause):
            load(model, path)


def test_the_earlier_script_gives_the_same_functions() -> None:
    script = runpy.run_path(str(ROOT / "examples" / "sb3_weights.py"))
    assert (script["save"], script["load"]) == (save, load)
