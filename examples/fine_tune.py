"""The PC's side of examples/fine_tune.rs. Needs `pip install './bindings/python[sb3]'`.

python examples/fine_tune.py train FILE    trains SAC on Pendulum, and saves its weights
python examples/fine_tune.py score FILE    loads weights, and scores them on the changed pendulum
"""

import sys

import gymnasium
from policy_kernels import sb3
from stable_baselines3 import SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

if len(sys.argv) != 3 or sys.argv[1] not in ("train", "score"):
    sys.exit(__doc__)
env = Monitor(gymnasium.make("Pendulum-v1"))
networks = {"net_arch": [32, 32]}
model = SAC("MlpPolicy", env, learning_rate=3e-3, batch_size=128, policy_kwargs=networks, seed=0)

if sys.argv[1] == "train":
    sb3.save(model.learn(12_000), sys.argv[2])
else:
    sb3.load(model, sys.argv[2])
    env.unwrapped.m, env.unwrapped.l = 0.4, 0.5
print("mean return of 100 episodes:", round(evaluate_policy(model, env, 100)[0], 1))
