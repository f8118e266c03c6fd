"""Learners: their spaces, settings, loop and checkpoints."""

import signal
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

from policy_kernels import Dense, Error, Learner, Norm, Progress, kernels, linear
from support import FIXTURES, SENSORS, TORQUES, VECTOR, Noise

KINDS = [
    ("sac", TORQUES),
    ("td3", TORQUES),
    ("ppo", TORQUES),
    ("ppo", spaces.Discrete(3)),
    ("dqn", spaces.Discrete(3)),
]


def small(algorithm: str, env: Any, **arguments: Any) -> Learner:
    usual = {"capacity": 16} if algorithm == "ppo" else {"capacity": 200, "learning_starts": 10}
    return Learner(algorithm, env, **({"hidden": [8], "batch": 8} | usual | arguments))


def mean_return(env: gymnasium.Env, learner: Learner) -> float:
    policy, total = learner.policy(), 0.0
    for seed in range(10):
        observation, is_over = env.reset(seed=seed)[0], False
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total, is_over = total + reward, terminated or truncated
    return total / 10


def test_sac_swings_up_the_pendulum() -> None:
    env = gymnasium.make("Pendulum-v1")
    learner = Learner("sac", env, batch=100, learning_rate=1e-3)
    assert mean_return(env, learner) < -900
    learner.learn(env, 1e4)
    assert mean_return(env, learner) > -250


def test_ppo_balances_the_pole() -> None:
    env = gymnasium.make("CartPole-v1")
    learner = Learner("ppo", env)
    learner.learn(env, 40_960)
    assert mean_return(env, learner) > 400


@pytest.mark.parametrize(("algorithm", "actions"), KINDS)
def test_learn_is_the_loop_that_the_manual_shows(algorithm: str, actions: spaces.Space) -> None:
    env = Noise(VECTOR, actions)
    whole, by_steps, other = (small(algorithm, env, seed=seed) for seed in (7, 7, 8))
    progress = whole.learn(env, 60)
    assert (progress.steps, progress.returns, whole.steps) == (60, [25, 25], 60)
    assert whole.updates == (3 if algorithm == "ppo" else 51)

    observation, _ = env.reset(seed=7)
    for _ in range(60):
        action = by_steps.explore(observation)
        following, reward, terminated, truncated, _ = env.step(action)
        by_steps.record(observation, action, reward, following, terminated, truncated)
        if by_steps.is_ready:
            losses = by_steps.update()
        observation = env.reset()[0] if terminated or truncated else following
    other.learn(env, 60)
    assert whole.checkpoint() == by_steps.checkpoint() != other.checkpoint()
    assert losses.critic == progress.losses.critic


def test_an_environment_may_reuse_its_arrays() -> None:
    class Thrifty(Noise):
        seen = np.zeros(3, np.float32)

        def step(self, action: Any) -> tuple:
            self.seen[:], *rest = super().step(action)
            action[:] = 0
            return self.seen, *rest

    thrifty, plain = small("sac", Noise()), small("sac", Noise())
    thrifty.learn(Thrifty(), 40)
    plain.learn(Noise(), 40)
    assert thrifty.checkpoint() == plain.checkpoint()


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (SENSORS, spaces.Box(-0.1, 0.3, (2, 2), np.float64)),
        (spaces.Discrete(4), spaces.Discrete(3, start=-1)),
        (spaces.Tuple([spaces.Discrete(2), VECTOR]), spaces.MultiDiscrete([2, 3], start=[5, 0])),
        (spaces.MultiBinary(3), spaces.MultiBinary(2)),
        (spaces.Box(0, 9, (2, 2), np.uint8), spaces.Box(-1, 1, ())),
    ],
)
def test_any_space_of_a_fixed_size_trains(
    observations: spaces.Space, actions: spaces.Space
) -> None:
    env = Noise(observations, actions)
    learner = small("ppo", env)
    learner.learn(env, 100)
    assert learner.updates == 6
    assert learner.act(observations.sample()) in actions


@pytest.mark.parametrize("actions", [spaces.Discrete(3, start=4), spaces.MultiDiscrete([2, 3])])
def test_record_takes_the_environments_actions(actions: spaces.Space) -> None:
    env = Noise(VECTOR, actions)
    learner = small("dqn", env, learning_rate=1e-2, gamma=0)
    learner.learn(env, 0)
    actions.seed(0)
    seen, best = np.zeros(3), actions.sample()
    for _ in range(200):
        action = actions.sample()
        learner.record(seen, action, np.array_equal(action, best), seen, True, False)
        learner.update()
    assert_array_equal(learner.act(seen), best)
    with pytest.raises(Error, match="action: expected one of"):
        learner.record(seen, best + 3, 0, seen, True, False)


def test_the_policy_keeps_the_normaliser_and_the_order_of_keys() -> None:
    env = Noise(SENSORS)
    learner = small("sac", env, normalize_observations=True)
    learner.learn(env, 50)
    seen = SENSORS.sample()
    assert_array_equal(learner.policy().act(seen), learner.act(seen))


def test_layers_may_be_normed_frozen_or_privileged() -> None:
    env = Noise()
    layers = {"hidden": [4, 5], "critic": [Dense(6), Norm("elu"), 3, Norm(affine=False)]}
    learner = small("sac", env, **layers, frozen=1, privileged=1)
    before = learner.weights
    learner.learn(env, 30)
    actor, critic, frozen = 3 * 4 + 5 * 5 + 6 * 4, 6 * 6 + 2 * 6 + 7 * 3 + 4, 3 * 4
    assert len(before) == actor + 2 * critic + 1
    assert_array_equal(learner.weights[:frozen], before[:frozen])
    assert np.any(learner.weights[frozen:actor] != before[frozen:actor])
    assert_array_equal(learner.policy().act([1, 2]), learner.act([1, 2, 3]))


@pytest.mark.parametrize("buffer", ["plain", "compact", "prioritized", "lap"])
@pytest.mark.parametrize(("rate", "updates"), [(0.25, 8), (2, 62), (0, 0)])
def test_each_buffer_updates_at_the_given_rate(buffer: str, rate: float, updates: int) -> None:
    learner = small("td3", Noise(), buffer=buffer, updates_per_step=rate)
    learner.learn(Noise(), 40)
    assert learner.updates == updates
    assert ("priority_alpha" in learner.settings) == (buffer in ("prioritized", "lap"))


@pytest.mark.parametrize(("algorithm", "actions"), KINDS)
def test_micro_batches_learn_the_same_in_less_memory(algorithm: str, actions: spaces.Space) -> None:
    env = Noise(VECTOR, actions)
    whole, divided = (small(algorithm, env, batch=16, micro_batch=rows) for rows in (None, 3))
    for learner in (whole, divided):
        learner.learn(env, 20)
    assert divided.updates > 0 and divided.memory_bytes < whole.memory_bytes
    assert_allclose(divided.weights, whole.weights, atol=1e-5)


def test_a_callback_sees_each_step_and_can_stop() -> None:
    env, seen = Noise(VECTOR, spaces.Discrete(2)), []
    learner = small("dqn", env)

    def watch(progress: Progress) -> Any:
        seen.append((progress.episode_ended, learner.settings["epsilon"]))
        return np.bool_(progress.steps < 60)

    schedules = {"epsilon": linear(1, 0.5, until=0.5)}
    assert learner.learn(env, 100, callback=watch, schedules=schedules).steps == 60
    ended, epsilons = zip(*seen, strict=True)
    assert_array_equal(np.flatnonzero(ended), [24, 49])
    assert_allclose(epsilons, np.maximum(1 - np.arange(60) / 100, 0.5), rtol=1e-6)


@pytest.mark.parametrize(("algorithm", "actions"), KINDS)
def test_it_goes_on_after_ctrl_c(algorithm: str, actions: spaces.Space) -> None:
    class Interrupted(Noise):
        def step(self, action: Any) -> tuple:
            if self.age == 15:
                signal.raise_signal(signal.SIGINT)
            return super().step(action)

    # A process that a shell starts in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    learner = small(algorithm, Noise(VECTOR, actions))
    with pytest.raises(KeyboardInterrupt):
        learner.learn(Interrupted(VECTOR, actions), 1_000)
    learner.learn(Noise(VECTOR, actions), 20)
    assert (learner.steps, learner.updates) == (35, 2 if algorithm == "ppo" else 26)


def test_learn_takes_over_a_full_rollout() -> None:
    learner, seen = small("ppo", Noise()), np.zeros(3)
    while not learner.is_ready:
        learner.record(seen, learner.explore(seen), 0, seen, False, False)
    learner.learn(Noise(), 1)
    assert learner.updates == 1


def test_the_bar_shows_when_asked_and_stays_out_of_a_log(capsys: pytest.CaptureFixture) -> None:
    small("sac", Noise()).learn(Noise(), 30)
    assert capsys.readouterr().err == ""
    small("sac", Noise()).learn(Noise(), 30, progress_bar=True)
    shown = capsys.readouterr().err
    assert "30/30" in shown and "return 25" in shown


@pytest.mark.parametrize(("algorithm", "actions"), KINDS)
def test_a_checkpoint_restores_whole(algorithm: str, actions: spaces.Space, tmp_path: Path) -> None:
    env, path = Noise(VECTOR, actions), tmp_path / "checkpoint.safetensors"
    trained, fresh = small(algorithm, env, normalize_observations=True), small(algorithm, env)
    trained.learn(env, 40)
    trained.save(path)
    before = fresh.checkpoint()
    with pytest.raises(Error, match="truncated"):
        fresh.restore(path.read_bytes()[:-1])
    assert fresh.checkpoint() == before
    fresh.restore(path)
    assert fresh.checkpoint() == trained.checkpoint() == path.read_bytes()
    with pytest.raises(Error, match="checkpoint.safetensors: "):
        small(algorithm, env, hidden=[9]).restore(path)


def test_it_writes_the_checkpoint_that_the_crate_recorded() -> None:
    learner = Learner("dqn", Noise(VECTOR, spaces.Discrete(2)), hidden=[6, 5])
    learner.restore(FIXTURES / "checkpoint_v1.safetensors")
    assert learner.checkpoint() == (FIXTURES / "checkpoint_v2.safetensors").read_bytes()


def test_weights_merge() -> None:
    first, second, merged = (small("td3", Noise(), seed=seed) for seed in range(3))
    merged.weights = kernels.average([first.weights, second.weights])
    assert_allclose(merged.weights, (first.weights + second.weights) / 2, atol=1e-7)


def test_a_refused_setting_changes_nothing() -> None:
    settings = small("ppo", Noise(), lambda_=0.9).settings
    before = dict(settings)
    assert before["lambda"] == 0.9
    for name, value, message in [("gamma", 2, "gamma: expected"), ("tau", 1, "has gamma, lambda")]:
        with pytest.raises(Error, match=message):
            settings[name] = value
    with pytest.raises(TypeError, match="gamma: expected a number"):
        settings["gamma"] = "0.9"
    assert dict(settings) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "a3c"}, "algorithm: expected sac"),
        ({"algorithm": "dqn"}, "needs discrete actions"),
        ({"activation": "mish"}, "activation: expected"),
        ({"hidden": [4, Norm("mish")]}, "activation: expected"),
        ({"micro_batch": 0}, "micro_batch: expected at least 1"),
        ({"batch": 0}, "batch: expected at least 1"),
        ({"batch": -1}, "batch: expected 0 to"),
        ({"hidden": [0]}, "expected at least 1"),
        ({"hidden": [2**31, 2**31]}, "the learner would take more than 1 GiB"),
        ({"hidden": range(2**60)}, "at most 31 hidden layers"),
        ({"capacity": 2**32 - 1}, "the buffer would take more than 8 GiB"),
        ({"privileged": 3}, "privileged: expected fewer than 3"),
        ({"updates_per_step": np.nan}, "updates_per_step"),
        ({"learning_rat": 1e-3}, "no setting 'learning_rat'"),
        ({"env": Noise(spaces.Sequence(VECTOR))}, "no fixed size"),
        ({"env": Noise(VECTOR, spaces.Box(-np.inf, 1, (1,)))}, "finite"),
        ({"env": Noise(VECTOR, spaces.MultiBinary(64))}, "more than 65536"),
        ({"env": Noise(VECTOR, SENSORS)}, "actions are not supported"),
        ({"env": gymnasium.make_vec("Pendulum-v1", 2)}, "not a vector"),
    ],
)
def test_a_bad_argument_is_named(arguments: dict[str, Any], message: str) -> None:
    with pytest.raises(Error, match=message):
        Learner(**({"algorithm": "sac", "env": Noise()} | arguments))


def test_raw_units_are_refused_with_the_remedy() -> None:
    env = Noise(spaces.Box(9_000, 9_900, (3,)))
    with pytest.raises(Error, match="normalize_observations=True"):
        small("sac", env).learn(env, 1000)
    assert small("sac", env, normalize_observations=True).learn(env, 1000).steps == 1000


def test_another_environment_must_have_the_same_layout() -> None:
    learner = small("sac", Noise())
    learner.learn(Noise(spaces.Box(-1, 1, (3,))), 5)
    for env in (Noise(spaces.Discrete(3)), Noise(VECTOR, spaces.Box(-1, 1, (2,)))):
        with pytest.raises(Error, match="env: expected"):
            learner.learn(env, 5)
    assert learner.steps == 5
