"""Trains with Stable-Baselines3 or with this package, at the same settings and steps.

    python learning.py sb3 > sb3.jsonl
    python learning.py ours > ours.jsonl

Each run prints a line of JSON, with the mean return of 20 episodes without exploration.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from policy_kernels import Learner, linear

Actor = Callable[[Any], Any]
EPISODES = 20
# SB3 acts at random until it starts to learn.
RANDOM_START = {"random_steps": 100}


@dataclass(frozen=True)
class Task:
    """What both sides share. A setting that is not here has SB3's default."""

    env: str
    algorithm: str
    steps: int
    hidden: list[int]
    batch: int
    learning_rate: float
    normalize: bool = False
    sb3: dict[str, Any] = field(default_factory=dict)
    ours: dict[str, Any] = field(default_factory=dict)
    schedules: dict[str, Callable[[float], float]] = field(default_factory=dict)


TASKS = {
    "pendulum": Task("Pendulum-v1", "sac", 10_000, [64, 64], 100, 1e-3, ours=RANDOM_START),
    "double-pendulum": Task(
        "InvertedDoublePendulum-v5", "sac", 30_000, [64, 64], 128, 1e-3, ours=RANDOM_START
    ),
    "hopper-sac": Task("Hopper-v5", "sac", 30_000, [64, 64], 128, 1e-3, ours=RANDOM_START),
    "hopper-ppo": Task("Hopper-v5", "ppo", 204_800, [64, 64], 64, 3e-4, normalize=True),
    "lander": Task(
        "LunarLander-v3",
        "dqn",
        100_000,
        [128, 128],
        128,
        6.3e-4,
        sb3={"train_freq": 1, "target_update_interval": 250, "buffer_size": 50_000},
        ours={"tau": 1, "target_interval": 250, "capacity": 50_000} | RANDOM_START,
        # SB3's default.
        schedules={"epsilon": linear(1, 0.05, until=0.1)},
    ),
}


def train_sb3(task: Task, seed: int) -> tuple[Callable[[], object], Actor]:
    """A function that trains, and one that acts."""
    import stable_baselines3
    import torch
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    torch.set_num_threads(1)
    env = DummyVecEnv([lambda: gymnasium.make(task.env)])
    normalized = VecNormalize(env) if task.normalize else None
    model = getattr(stable_baselines3, task.algorithm.upper())(
        "MlpPolicy",
        normalized or env,
        learning_rate=task.learning_rate,
        batch_size=task.batch,
        policy_kwargs={"net_arch": task.hidden},
        seed=seed,
        **task.sb3,
    )

    def act(observation: Any) -> Any:
        seen = normalized.normalize_obs(observation) if normalized else observation
        return model.predict(seen, deterministic=True)[0]

    return lambda: model.learn(task.steps), act


def train_ours(task: Task, seed: int) -> tuple[Callable[[], object], Actor]:
    """A function that trains, and one that acts."""
    env = gymnasium.make(task.env)
    learner = Learner(
        task.algorithm,
        env,
        learning_rate=task.learning_rate,
        batch=task.batch,
        hidden=task.hidden,
        normalize_observations=task.normalize,
        normalize_rewards=task.normalize,
        seed=seed,
        **task.ours,
    )
    return lambda: learner.learn(env, task.steps, schedules=task.schedules), learner.act


def mean_return(name: str, act: Actor) -> float:
    env, total = gymnasium.make(name), 0.0
    for episode in range(EPISODES):
        observation, is_over = env.reset(seed=1000 + episode)[0], False
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, is_over = total + float(reward), terminated or truncated
    return total / EPISODES


def main() -> None:
    sides = {"sb3": train_sb3, "ours": train_ours}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=sides)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        for name in arguments.tasks:
            train, act = sides[arguments.side](TASKS[name], seed)
            wall, cpu = time.perf_counter(), time.process_time()
            train()
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            figures = {"return": mean_return(TASKS[name].env, act), "wall": wall, "cpu": cpu}
            rounded = {key: round(value, 2) for key, value in figures.items()}
            print(json.dumps({"task": name, "seed": seed} | rounded), flush=True)


if __name__ == "__main__":
    main()
