"""Prints the streaming learner's mean training return on Hopper, for each 200,000 steps."""

import sys

import gymnasium
import numpy as np

from policy_kernels import Dense, Learner, Norm


def main() -> None:
    env, seed = gymnasium.make("Hopper-v5"), int(sys.argv[1]) if sys.argv[1:] else 0
    hidden: list[Dense | Norm] = [Dense(128), Norm("leaky_relu", affine=False)]
    learner = Learner(
        "stream", env, hidden=hidden * 2, seed=seed, actor_rate=1e-4, critic_rate=2e-4
    )
    for _ in range(10):
        returns = learner.learn(env, 200_000).returns
        print(learner.steps, round(np.mean(returns)), flush=True)


if __name__ == "__main__":
    main()
