"""Adapts policies from Stable-Baselines3 to machines that differ from their simulators.

    python adapting.py train FOLDER
    python adapting.py adapter FOLDER > adapter.jsonl

`train` makes the originals. Then each method prints a line of JSON for each run, with every
episode that the machine ran. `original` and `random` only measure; `sb3` fine-tunes the original's
actor in SB3, with a new critic; and `scratch` is this package's SAC, with no original.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from policy_kernels import Adapter, Learner, Policy

Actor = Callable[[Any], Any]

ENVS = {"pendulum": "Pendulum-v1", "double": "InvertedDoublePendulum-v5", "hopper": "Hopper-v5"}
# The factor on a mass, the factor on the motors, and the bias of an angle's sensor in radians.
CHANGES = {
    "pendulum": {"mass": 2.0, "motor": 0.5, "sensor": 0.4},
    "double": {"mass": 5.0, "motor": 0.4, "sensor": 0.2},
    "hopper": {"mass": 1.25, "motor": 0.8, "sensor": -0.05},
}
# The upper pole, and the torso.
BODIES = {"double": 3, "hopper": 1}
TEST_EPISODES = {"pendulum": 50, "double": 10, "hopper": 10}
SMALL_SAC = {"learning_rate": 1e-3, "batch_size": 128, "policy_kwargs": {"net_arch": [64, 64]}}


class Machine(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A task with one change. It notes the step and the return at the end of each episode."""

    def __init__(self, task: str, change: str) -> None:
        super().__init__(gymnasium.make(ENVS[task], disable_env_checker=True))
        sizes = {"mass": 1.0, "motor": 1.0, "sensor": 0.0} | {change: CHANGES[task].get(change, 0)}
        self.task, self.motor, self.bias = task, sizes["motor"], sizes["sensor"]
        self.steps, self.earned = 0, 0.0
        self.episodes: list[tuple[int, int]] = []
        physics: Any = self.unwrapped
        if task == "pendulum":
            physics.m *= sizes["mass"]
        else:
            physics.model.body_mass[BODIES[task]] *= sizes["mass"]
            physics.model.body_inertia[BODIES[task]] *= sizes["mass"]

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self.earned = 0.0
        return self.sensed(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(self.motor * action)
        self.steps, self.earned = self.steps + 1, self.earned + float(reward)
        if terminated or truncated:
            self.episodes.append((self.steps, round(self.earned)))
        return self.sensed(observation), float(reward), terminated, truncated, info

    def sensed(self, observation: Any) -> Any:
        if self.task == "pendulum":
            angle = np.arctan2(observation[1], observation[0]) + self.bias
            observation[:2] = np.cos(angle), np.sin(angle)
        else:
            # The sine of the lower pole's angle, and the torso's angle.
            observation[1] += self.bias
        return observation


def train(folder: Path) -> None:
    from stable_baselines3 import PPO, SAC
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    for task, steps in {"pendulum": 15_000, "double": 30_000}.items():
        model = SAC("MlpPolicy", ENVS[task], seed=0, **SMALL_SAC).learn(steps)
        model.save(folder / f"{task}.zip")
        Policy.from_sb3(model).save(folder / f"{task}.safetensors")
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make(ENVS["hopper"])] * 8))
    rate = {"learning_rate": lambda left: 6e-4 * left}
    model = PPO("MlpPolicy", env, n_steps=512, batch_size=256, seed=0, **rate).learn(800_000)
    model.save(folder / "hopper.zip")
    env.save(folder / "hopper.pkl")
    Policy.from_sb3(model).save(folder / "hopper.safetensors")


def fine_tune_in_sb3(machine: Machine, folder: Path, steps: int, seed: int) -> Actor:
    from stable_baselines3 import PPO, SAC
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = DummyVecEnv([lambda: machine])
    if machine.task == "hopper":
        env = VecNormalize.load(folder / "hopper.pkl", env)
        source, model = PPO.load(folder / "hopper.zip"), PPO("MlpPolicy", env, seed=seed)
    else:
        source = SAC.load(folder / f"{machine.task}.zip")
        model = SAC("MlpPolicy", env, seed=seed, **SMALL_SAC)
    weights = source.policy.state_dict().items()
    actor = {key: value for key, value in weights if "critic" not in key and "value" not in key}
    model.policy.load_state_dict(actor, strict=False)
    return Policy.from_sb3(model.learn(steps)).act


def run(method: str, machine: Machine, folder: Path, steps: int, seed: int) -> Actor:
    """Trains on `machine`, and gives the policy that it ends with."""
    original = Policy.load(folder / f"{machine.task}.safetensors")
    machine.action_space.seed(seed)
    if method in ("original", "random"):
        return original.act if method == "original" else lambda _: machine.action_space.sample()
    if method == "sb3":
        return fine_tune_in_sb3(machine, folder, steps, seed)
    learner = (
        Adapter(original, machine, seed=seed)
        if method == "adapter"
        else Learner("sac", machine, batch=128, learning_rate=1e-3, random_steps=100, seed=seed)
    )
    learner.learn(machine, steps)
    return learner.policy().act


def mean_return(machine: Machine, act: Actor) -> float:
    for episode in range(TEST_EPISODES[machine.task]):
        observation, is_over = machine.reset(seed=1000 + episode)[0], False
        while not is_over:
            observation, _, terminated, truncated, _ = machine.step(act(observation))
            is_over = terminated or truncated
    return float(np.mean([earned for _, earned in machine.episodes]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    changes = ["none", "mass", "motor", "sensor"]
    methods = ["train", "original", "random", "adapter", "sb3", "scratch"]
    parser.add_argument("method", choices=methods)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=ENVS, default=list(ENVS))
    parser.add_argument("--changes", nargs="+", choices=changes, default=changes)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    if arguments.method == "train":
        return train(arguments.folder)
    for seed in arguments.seeds:
        for task in arguments.tasks:
            for change in arguments.changes:
                machine, steps = Machine(task, change), 20_000 if change == "none" else 50_000
                act = run(arguments.method, machine, arguments.folder, steps, seed)
                case = {"method": arguments.method, "task": task, "change": change, "seed": seed}
                final = round(mean_return(Machine(task, change), act))
                print(json.dumps(case | {"return": final, "ran": machine.episodes}), flush=True)


if __name__ == "__main__":
    main()
