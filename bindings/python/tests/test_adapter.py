"""Adapting a policy, and the other learners' ways to start gently."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_array_equal

from policy_kernels import Adapter, Error, Learner, Policy
from support import FIXTURES, ROOT, Noise


def test_a_heavier_pendulum_recovers() -> None:
    original = Policy.load(ROOT / "examples" / "models" / "pendulum_policy.safetensors")
    env, seen = gymnasium.make("Pendulum-v1"), [-1.0, 0.0, 0.5]
    env.unwrapped.m = 2.5
    adapter = Adapter(original, env)
    assert_array_equal(adapter.act(seen), original.act(seen))

    adapter.learn(env, 50_000)
    assert adapter.live_returns.mean > 0.75 * adapter.original_returns.mean
    first = adapter.decisions[0]
    assert first.change == "promoted" and first.after.mean > first.before.mean
    adapted = Policy(bytes(adapter.policy()))
    assert_array_equal(adapted.act(seen), adapter.act(seen))
    assert "residual" in str(adapted)

    adapter.restore_original()
    assert_array_equal(adapter.act(seen), original.act(seen))
    assert adapter.decisions[-1].change == "restored"


@pytest.mark.parametrize("name", ["policy_v1", "policy_v2"])
def test_a_recurrent_or_quantised_policy_is_followed_within_the_limit(name: str) -> None:
    original = Policy.load(FIXTURES / f"{name}.safetensors")
    env = Noise(actions=spaces.Box(-50, 50, (original.action_len,)))
    adapter, roles = Adapter(original, env, limit=0.001, round_steps=25), set()
    observation = env.reset()[0]
    for _ in range(300):
        action = adapter.explore(observation)
        gap = np.abs(action - original.act(observation)).max()
        assert gap == 0 if adapter.role == "live" else 0 < gap <= 0.10001
        roles.add(adapter.role)
        following, reward, terminated, truncated, _ = env.step(action)
        adapter.record(observation, action, reward, following, terminated, truncated)
        observation = following
        if truncated:
            original.reset()
            observation = env.reset()[0]
    assert roles == {"live", "explore"}


def test_what_cannot_be_adapted_is_refused() -> None:
    env, discrete = Noise(), Noise(actions=spaces.Discrete(3))
    with pytest.raises(Error, match="only continuous"):
        Adapter(Learner("dqn", discrete).policy(), discrete)
    with pytest.raises(Error, match="shape"):
        Adapter(Learner("sac", env).policy(), Noise(observations=spaces.Box(0, 1, (5,))))
    with pytest.raises(Error, match="original"):
        Learner("adapter", env)
    with pytest.raises(TypeError, match="policy"):
        Adapter("policy.safetensors", env)


def test_the_streaming_learner_balances_the_pole() -> None:
    env = gymnasium.make("CartPole-v1")
    learner = Learner("stream", env)
    assert np.median(learner.learn(env, 60_000).returns[-20:]) > 200
    assert (learner.updates, learner.buffer_bytes) == (60_000, 0)


def test_ppo_starts_from_a_given_deviation_and_stops_early() -> None:
    def moved(**settings: float) -> float:
        learner = Learner("ppo", Noise(), capacity=64, batch=16, learning_rate=0.01, **settings)
        before = learner.weights
        learner.learn(Noise(), 64)
        return float(np.abs(learner.weights - before).max())

    assert_array_equal(Learner("ppo", Noise(), initial_log_std=-2).weights[-2:], [-2, -2])
    assert moved(target_kl=1e-6) < 0.2 * moved(target_kl=np.inf)
