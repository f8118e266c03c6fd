"""The learners, on Gymnasium's spaces."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, SupportsFloat

import gymnasium
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from . import _spaces
from ._native import Agent, Error, Losses, Policy, describe_state_dict
from ._settings import Settings
from ._spec import Dense, Layers, Network, Norm, Spec, count
from ._training import Progress, Schedule

MAX_UPDATES_PER_STEP = 1000


class _Usual(NamedTuple):
    activation: str = "relu"
    batch: int = 256
    capacity: int = 100_000
    hidden: Layers = (64, 64)


_USUAL = {
    "dqn": _Usual(batch=32),
    "ppo": _Usual("tanh", batch=64, capacity=2048),
    "stream": _Usual(batch=1, hidden=[Dense(16), Norm("leaky_relu", affine=False)] * 2),
}


class Glitches(NamedTuple):
    """The wild readings that a learner has kept out of what it learns."""

    observations: int
    rewards: int
    left_out: int


class Learner:
    """A learner, with its buffer and its generator: the code that runs on the chip.

    Args:
        algorithm: "sac", "td3", "dqn", "ppo" or "stream".
        env: Only its two spaces are read.
        hidden: The actor's hidden layers. A number is a dense layer with `activation`. There are
            two of 64 by default, and for "stream" two of 16 with layer norm.
        critic: The critics' hidden layers, if they differ.
        activation: "relu" by default, and "tanh" for PPO.
        frozen: How many of the actor's first layers do not learn.
        critic_frozen: The same for the critics.
        privileged: How many values at the end of an observation only the critics see.
        batch: The transitions in a gradient step: 256 by default, 32 for DQN and 64 for PPO.
        micro_batch: How many of them pass through the networks at once. Fewer take less memory,
            and give the same update but for rounding.
        buffer: "plain", "compact", "prioritized" or "lap". PPO takes only the first.
        capacity: The steps that it holds: 100,000 by default, and 2,048 for PPO.
        updates_per_step: How often `learn` updates; 0.25 is every fourth step. PPO instead
            updates whenever its buffer is full.
        seed: Fixes the first weights, every draw, and the first `reset` that `learn` makes.
        settings: Any of `Learner.settings`, such as `learning_rate`.
    """

    # An adapter's policy file and limit.
    _original: tuple[bytes, float] | None = None

    def __init__(
        self,
        algorithm: str,
        env: _spaces.HasSpaces,
        *,
        hidden: Layers | None = None,
        critic: Layers | None = None,
        activation: str | None = None,
        frozen: int = 0,
        critic_frozen: int = 0,
        privileged: int = 0,
        batch: int | None = None,
        micro_batch: int | None = None,
        buffer: str = "plain",
        capacity: int | None = None,
        updates_per_step: float = 1.0,
        seed: int = 0,
        **settings: float,
    ) -> None:
        _spaces.check_single(env)
        self._observations = _spaces.Observations(env.observation_space)
        self._actions = _spaces.actions(env.action_space)
        privileged = count("privileged", privileged)
        if privileged >= self._observations.len:
            raise Error(f"privileged: expected fewer than {self._observations.len} values")
        if not 0 <= updates_per_step <= MAX_UPDATES_PER_STEP:
            expected = f"0 to {MAX_UPDATES_PER_STEP}"
            raise Error(f"updates_per_step: expected {expected}, found {updates_per_step}")
        algorithm = str(algorithm).lower()
        usual = _USUAL.get(algorithm, _Usual())
        activation = usual.activation if activation is None else activation
        hidden = usual.hidden if hidden is None else hidden
        self._spec = Spec(
            algorithm,
            observations=self._observations.len - privileged,
            privileged=privileged,
            actions=self._actions.len,
            bounds=self._actions.bounds,
            actor=Network.of(hidden, activation, frozen),
            critic=Network.of(hidden if critic is None else critic, activation, critic_frozen),
            batch=count("batch", usual.batch if batch is None else batch),
            micro_batch=None if micro_batch is None else count("micro_batch", micro_batch),
            buffer=str(buffer),
            capacity=count("capacity", usual.capacity if capacity is None else capacity),
            seed=count("seed", seed, bits=64),
            original=self._original,
        )
        self._agent = Agent(self._spec)
        self._updates_per_step = updates_per_step
        self._settings = Settings(self._agent)
        self._configure(settings)

    @classmethod
    def from_sb3(cls, model: Any, vec_normalize: Any = None, **arguments: Any) -> "Learner":
        """Goes on from an SB3 model: its networks, targets, temperature, normaliser and settings.

        `vec_normalize` defaults to the one around the model's environment. `arguments` are those
        of `Learner`, and take the place of the model's.
        """
        from . import sb3

        data = sb3.to_bytes(model, vec_normalize)
        algorithm, activation, hidden, critic = describe_state_dict(data)
        networks: dict[str, Any] = {"activation": activation, "hidden": hidden, "critic": critic}
        learner = cls(algorithm, model, **(sb3.read_settings(model) | networks | arguments))
        learner._agent.load_state_dict(data)
        # Loading set the temperature and the normaliser, where the caller has the last word.
        learner._configure({key: arguments[key] for key in arguments if key in learner.settings})
        return learner

    def to_sb3(self, model: Any, vec_normalize: Any = None) -> None:
        """Puts the networks and the temperature in `model`, and the normaliser in `vec_normalize`.

        If they do not fit, that is an `Error`, and nothing changes.
        """
        from . import sb3

        sb3.load_bytes(model, self.state_dict(), vec_normalize)

    def learn(
        self,
        env: gymnasium.Env[Any, Any],
        steps: int,
        *,
        callback: Callable[[Progress], bool | None] | None = None,
        schedules: Mapping[str, Schedule] | None = None,
        progress_bar: bool | None = None,
    ) -> Progress:
        """Resets `env`, and trains for so many of its steps.

        After Ctrl-C, or any other exception, the learner can still be saved or go on.

        Args:
            callback: Called after each step. If it returns `False`, training stops.
            schedules: For a setting's name, its value as a function of the share of steps done.
            progress_bar: By default there is one in a terminal or a notebook, and none in a log.
        """
        self._check_spaces(env)
        steps, progress = count("steps", steps, bits=63), Progress()
        agent, flatten, to_env = self._agent, self._observations.flatten, self._actions.to_env
        scheduled = list((schedules or {}).items())
        # An interrupted call may have left a full rollout, which has no room for a step.
        if agent.is_on_policy() and agent.is_ready():
            progress.losses = agent.update()
        agent.cut()
        observation = flatten(env.reset(seed=None if agent.steps() else self._spec.seed)[0])
        total = 0.0
        is_hidden = None if progress_bar is None else not progress_bar
        with tqdm(range(steps), unit="step", disable=is_hidden) as bar:
            for step in bar:
                for name, schedule in scheduled:
                    self._settings[name] = schedule(step / steps)
                action = agent.explore(observation)
                seen, earned, terminated, truncated, _ = env.step(to_env(action))
                following, reward = flatten(seen), float(earned)
                terminated, truncated = bool(terminated), bool(truncated)
                agent.record(observation, action, reward, following, terminated, truncated)
                for _ in range(self._updates_due()):
                    progress.losses = agent.update()

                observation, total = following, total + reward
                progress.steps, progress.episode_ended = step + 1, terminated or truncated
                if progress.episode_ended:
                    progress.returns.append(total)
                    bar.set_postfix_str(f"return {total:.4g}", refresh=False)
                    observation, total = flatten(env.reset()[0]), 0.0
                answer = callback(progress) if callback else None
                if answer is not None and not answer:
                    break
        return progress

    def act(self, observation: Any) -> Any:
        """The action to take when not exploring."""
        return self._actions.to_env(self._agent.act(self._observations.flatten(observation)))

    def explore(self, observation: Any) -> Any:
        """An action to learn from. Pass what comes of it to `record`."""
        return self._actions.to_env(self._agent.explore(self._observations.flatten(observation)))

    def record(
        self,
        observation: Any,
        action: Any,
        reward: SupportsFloat,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Keeps a step. At the end of an episode, `next_observation` is from before the reset."""
        seen, following = map(self._observations.flatten, (observation, next_observation))
        action = self._actions.from_env(action)
        self._agent.record(
            seen, action, float(reward), following, bool(terminated), bool(truncated)
        )

    def cut(self) -> None:
        """Tells the learner that you reset the environment in mid-episode."""
        self._agent.cut()

    def update(self) -> Losses:
        """One whole update. Other threads run meanwhile."""
        return self._agent.update()

    def policy(self) -> Policy:
        """A copy of the actor as it is now, with its normaliser and its bounds."""
        has_names = not self._spec.privileged
        return self._agent.policy(_spaces.inputs(self._observations.space) if has_names else [])

    def checkpoint(self) -> bytes:
        """The weights, targets, optimizer state and normaliser, as firmware restores them."""
        return self._agent.checkpoint()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the checkpoint. A failure leaves `path` as it was."""
        self._agent.save(path)

    def restore(self, source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> None:
        """Restores a checkpoint from its path or its bytes. The networks and bounds must match."""
        if isinstance(source, bytes | bytearray | memoryview):
            self._agent.restore(bytes(source))
        else:
            self._agent.restore_file(source)

    def state_dict(self) -> bytes:
        """The networks in safetensors, under SB3's names, with notes of the rest."""
        return self._agent.state_dict()

    @property
    def settings(self) -> Settings:
        """The settings by name. Each may be assigned at any time."""
        return self._settings

    @property
    def weights(self) -> _spaces.Vector:
        """A copy of all that it has learned, as for `kernels.average`. It can be assigned."""
        return self._agent.weights()

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        self._agent.set_weights(weights)

    @property
    def is_ready(self) -> bool:
        """Whether it is time to update: after `learning_starts` steps, or PPO's full rollout."""
        return self._agent.is_ready()

    @property
    def steps(self) -> int:
        """The steps that this object has recorded."""
        return self._agent.steps()

    @property
    def updates(self) -> int:
        """The updates so far, with those of a restored checkpoint."""
        return self._agent.updates()

    @property
    def glitches(self) -> Glitches:
        """The wild readings so far."""
        return Glitches(*self._agent.glitches())

    @property
    def memory_bytes(self) -> int:
        """The RAM that the learner takes, without its buffer. A chip needs up to 2 KB less."""
        return self._agent.memory()[0]

    @property
    def buffer_bytes(self) -> int:
        """The RAM that its buffer takes."""
        return self._agent.memory()[1]

    def __repr__(self) -> str:
        return f"<Learner {self._spec.algorithm}, {self.steps} steps, {self.updates} updates>"

    def _configure(self, settings: Mapping[str, float]) -> None:
        for name, value in settings.items():
            self._settings[name] = value

    def _check_spaces(self, env: _spaces.HasSpaces) -> None:
        _spaces.check_single(env)
        if env.action_space != self._actions.space:
            raise Error(f"env: expected actions in {self._actions.space}, found {env.action_space}")
        expected, found = self._observations.space, env.observation_space
        if _spaces.layout(found) != _spaces.layout(expected):
            raise Error(f"env: expected observations like {expected}, found {found}")

    def _updates_due(self) -> int:
        if not self._agent.is_ready():
            return 0
        if self._agent.is_on_policy():
            return 1
        steps, rate = self._agent.steps(), self._updates_per_step
        return int(steps * rate) - int((steps - 1) * rate)
