"""Tests examples/sb3_weights.py against SB3, and against this crate through its command.

Run it as a script. It needs cargo, stable-baselines3, sb3-contrib and safetensors.
"""

import copy
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sb3_contrib import ARS, QRDQN, TQC, CrossQ, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "examples"))
from sb3_weights import load, save  # noqa: E402

VECTOR = spaces.Box(-5, 9, (3,))
TORQUES = spaces.Box(np.float32([-2, 0]), np.float32([2, 0.5]))
SENSORS = spaces.Dict({"speed": VECTOR, "angle": spaces.Box(0, 1, (2, 2))})


class Noise(gymnasium.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = copy.deepcopy((observations, actions))

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def make(algorithm, observations=VECTOR, actions=TORQUES, *, wrap=None, seed=0, **settings):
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


def predict(model, observations):
    env = model.get_vec_normalize_env()
    seen = [env.normalize_obs(one) if env else one for one in observations]
    return np.array([model.predict(one, deterministic=True)[0].ravel() for one in seen])


def cargo_run(kind, name, *arguments, lines=""):
    command = ["cargo", "run", "-q", "--release", "--features", "cli", kind, name, "--"]
    output = subprocess.check_output([*command, *arguments], cwd=ROOT, input=lines, text=True)
    return output.splitlines()


class Weights(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "policy.safetensors"

    def assert_travels(self, *arguments, keys=(), change=lambda model: None, **settings):
        """The crate, and a second model that loads the file, must act as the first model does."""
        model, other = (make(*arguments, seed=seed, **settings) for seed in (0, 1))
        change(model)
        save(model, self.path, keys=keys)
        space = model.observation_space
        observations = [space.sample() for _ in range(20)]
        expected = predict(model, observations)
        lines = "\n".join(" ".join(map(str, spaces.flatten(space, one))) for one in observations)
        converted = self.path.with_name("converted.safetensors")
        cargo_run("--bin", "policy-kernels", "convert", self.path, converted)
        actions = cargo_run("--bin", "policy-kernels", "act", converted, lines=lines)
        found = np.loadtxt(actions, ndmin=2)
        np.testing.assert_allclose(found, expected, atol=1e-4)
        load(other, self.path, keys=keys)
        np.testing.assert_array_equal(predict(other, observations), expected)

    def assert_refused(self, cause, model, **arguments):
        with self.assertRaisesRegex(ValueError, cause):
            save(model, self.path, **arguments)
        self.assertFalse(self.path.exists())

    def test_every_algorithm_travels(self):
        for wrap in (None, lambda env: VecNormalize(env, clip_obs=1.0)):
            for algorithm in (SAC, TQC, TD3, DDPG, PPO, A2C):
                self.assert_travels(algorithm, wrap=wrap)
            for algorithm in (DQN, PPO):
                self.assert_travels(algorithm, VECTOR, spaces.Discrete(3), wrap=wrap)

    def test_settings_travel(self):
        self.assert_travels(TD3, policy_kwargs={"activation_fn": nn.Sigmoid})
        self.assert_travels(TD3, policy_kwargs={"net_arch": []})
        self.assert_travels(SAC, wrap=lambda env: VecNormalize(env, norm_obs=False))
        self.assert_travels(PPO, use_sde=True, policy_kwargs={"squash_output": True})
        for clip_mean in (0.0, 0.3):
            self.assert_travels(SAC, use_sde=True, policy_kwargs={"clip_mean": clip_mean})

    def test_other_spaces_travel(self):
        self.assert_travels(SAC, SENSORS, keys=["angle", "speed"], wrap=VecNormalize)
        self.assert_travels(PPO, spaces.MultiBinary(4), spaces.Box(-1, 3, (2, 2)))
        self.assert_travels(PPO, spaces.Box(0, 9, (4,), np.uint8))

    def test_a_compiled_policy_travels(self):
        def change(model):
            model.policy.mlp_extractor = torch.compile(model.policy.mlp_extractor, backend="eager")
            model.policy = torch.compile(model.policy, backend="eager")

        self.assert_travels(PPO, change=change)

    def test_the_temperature_and_the_reward_scale_travel(self):
        def wrap(env):
            return VecNormalize(env, clip_reward=np.inf, gamma=0.5)

        source = make(SAC, ent_coef=0.05, wrap=wrap)
        save(source, self.path)
        learned, fixed = (make(SAC, ent_coef=start, wrap=VecNormalize) for start in ("auto", 1.0))
        load(learned, self.path)
        save(learned, self.path)
        load(fixed, self.path)
        self.assertAlmostEqual(learned.log_ent_coef.exp().item(), 0.05)
        self.assertAlmostEqual(fixed.ent_coef_tensor.item(), 0.05)
        self.assertEqual((fixed.env.clip_reward, fixed.env.gamma), (np.inf, 0.5))
        self.assertEqual(fixed.env.ret_rms.var, source.env.ret_rms.var)

    def test_the_crates_export_loads_both_ways(self):
        cargo_run("--example", "fine_tune", "--out", self.path)
        model = SAC("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [32, 32]})
        model.policy.load_state_dict(load_file(self.path))
        load(model, self.path)
        self.assertLess(model.log_ent_coef.item(), 0)

    def test_observations_are_refused_by_name(self):
        self.assert_refused(r"keys=\['angle', 'speed'\]", make(PPO, SENSORS))
        self.assert_refused("in the order", make(PPO, SENSORS), keys=["speed", "angle"])
        self.assert_refused("uint8 images", make(PPO, spaces.Box(0, 255, (4, 4, 1), np.uint8)))
        self.assert_refused("Discrete observations", make(PPO, spaces.Discrete(4)))
        partly = make(PPO, SENSORS, wrap=lambda env: VecNormalize(env, norm_obs_keys=["speed"]))
        self.assert_refused("norm_obs_keys", partly, keys=["angle", "speed"])
        stacked = make(PPO, wrap=lambda env: VecFrameStack(VecNormalize(env), 2))
        self.assert_refused("VecFrameStack", stacked)

    def test_policies_are_refused_by_name(self):
        class Doubled(FlattenExtractor):
            def forward(self, observations):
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
            self.assert_refused(cause, model)

    def test_what_only_running_shows_is_refused(self):
        for model in (make(PPO), make(PPO, VECTOR, spaces.Discrete(3))):
            model.policy.action_net.register_forward_hook(lambda _, __, output: -output)
            self.assert_refused("off from model.predict", model)

    def test_a_forgotten_normalizer_is_refused(self):
        archive = self.path.with_suffix(".zip")
        make(PPO, wrap=VecNormalize, n_steps=4, batch_size=4).learn(4).save(archive)
        self.assert_refused("trained with VecNormalize", PPO.load(archive))

    def test_a_refused_load_changes_nothing(self):
        save(make(SAC, wrap=VecNormalize), self.path)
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
            with self.assertRaisesRegex(ValueError, cause):
                load(model, self.path)
            np.testing.assert_array_equal(predict(model, observations), before)

        with safe_open(self.path, "pt") as file:
            notes = file.metadata()
        model = make(SAC, wrap=VecNormalize)
        for cause, damaged in {
            "no notes": None,
            "obs_rms.var": notes | {"obs_rms.var": ""},
        }.items():
            save_file(model.policy.state_dict(), self.path, damaged)
            with self.assertRaisesRegex(ValueError, cause):
                load(model, self.path)


if __name__ == "__main__":
    unittest.main()
