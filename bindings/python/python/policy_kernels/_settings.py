"""A learner's settings, as a mapping."""

from collections.abc import Iterator, Mapping

import numpy as np

from ._native import Agent, Error


class Settings(Mapping[str, float]):
    """Each setting's name and value. Assigning one checks it, and a switch is 0 or 1."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._names = [name for name, _ in agent.settings()]

    def __getitem__(self, name: str) -> float:
        # The shortest number that rounds to this float32, so that 0.99 reads back as 0.99.
        return float(str(np.float32(dict(self._agent.settings())[_own(name)])))

    def __setitem__(self, name: str, value: float) -> None:
        if _own(name) not in self._names:
            raise Error(f"there is no setting {name!r}; this learner has {', '.join(self._names)}")
        try:
            self._agent.set(_own(name), value)
        except TypeError:
            raise TypeError(f"{name}: expected a number, found {value!r}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))


def _own(name: str) -> str:
    """`lambda` is a keyword, so as an argument it is `lambda_`."""
    return "lambda" if name == "lambda_" else name
