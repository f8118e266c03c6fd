"""Improving a deployed policy."""

from typing import Any, NamedTuple

from . import _spaces
from ._learner import Learner
from ._native import Policy
from ._spec import Dense, Layers, Norm

_CRITIC: Layers = [Dense(64), Norm("relu", affine=False)] * 2


class Evidence(NamedTuple):
    """The returns that one policy has earned. After 12 episodes, the older ones fade."""

    episodes: int
    mean: float
    deviation: float


class Decision(NamedTuple):
    """A change of the live policy, with the returns that it rested on."""

    change: str
    """One of "promoted", "rolled back" and "restored"."""
    episode: int
    """How many episodes had been run."""
    before: Evidence
    """What the policy that stepped down had earned."""
    after: Evidence
    """What the policy that took over had earned."""


class Adapter(Learner):
    """Learns a bounded correction to a policy's action, which goes live only once it earns more.

    `learn` trains it, `act` is the live policy, and `policy()` gives that as a policy file.

    Args:
        policy: Any policy with continuous actions. It may be recurrent or quantised.
        env: Only its two spaces are read.
        limit: How far each value of an action may stray from the policy's, as a share of its
            range. 1 allows any action.
        arguments: Those of `Learner`. It takes 5 updates for each step unless you say otherwise.
    """

    def __init__(
        self, policy: Policy, env: _spaces.HasSpaces, *, limit: float = 1.0, **arguments: Any
    ) -> None:
        if not isinstance(policy, Policy):
            raise TypeError(f"policy: expected a Policy, found {policy!r}")
        self._original = (bytes(policy), limit)
        usual: dict[str, Any] = {"hidden": (32, 32), "critic": _CRITIC, "batch": 64}
        usual["updates_per_step"] = 5
        super().__init__("adapter", env, **(usual | arguments))

    def restore_original(self) -> None:
        """Makes the original live again. Adapting goes on from there."""
        self._agent.restore_original()

    @property
    def decisions(self) -> list[Decision]:
        """The last 16 changes of the live policy, the oldest first."""
        return [
            Decision(change, episode, Evidence(*before), Evidence(*after))
            for change, episode, before, after in self._agent.decisions()
        ]

    @property
    def live_returns(self) -> Evidence:
        """What the live policy has earned."""
        return Evidence(*self._agent.returns()[0])

    @property
    def original_returns(self) -> Evidence:
        """What the original earned while it was last live."""
        return Evidence(*self._agent.returns()[1])

    @property
    def role(self) -> str:
        """Whose episode the last step was in: "live", "explore" or "trial"."""
        return self._agent.role()
