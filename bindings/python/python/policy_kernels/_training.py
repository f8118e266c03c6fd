"""What `Learner.learn` reports, and what steers it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ._native import Error, Losses

Schedule = Callable[[float], float]


@dataclass
class Progress:
    """How one call of `learn` has gone so far."""

    steps: int = 0
    """The steps that it has taken."""
    returns: list[float] = field(default_factory=list)
    """The sum of the raw rewards of each episode that has ended."""
    episode_ended: bool = False
    """Whether the last step ended one."""
    losses: Losses | None = None
    """What the latest update measured."""


def linear(start: float, end: float, until: float = 1.0) -> Schedule:
    """A schedule that moves from `start` to `end` over the first share `until` of the steps."""
    if not until > 0:
        raise Error(f"until: expected a number above 0, found {until}")
    return lambda done: end if done >= until else start + (end - start) * done / until
