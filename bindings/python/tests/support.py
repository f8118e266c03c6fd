"""What the tests share: the crate's fixtures, the installed command, and a small environment."""

import copy
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = Path(sys.executable).with_name("policy-kernels")

VECTOR = spaces.Box(-5, 9, (3,))
TORQUES = spaces.Box(np.float32([-2, 0]), np.float32([2, 0.5]))
SENSORS = spaces.Dict({"speed": VECTOR, "angle": spaces.Box(0, 1, (2, 2))})


def recorded(name: str) -> Any:
    return json.loads((FIXTURES / name).read_text())


def manual_programs(*, needs_sb3: bool) -> list[str]:
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    programs = re.findall(r"^```python\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    chosen = [program for program in programs if ("stable_baselines3" in program) == needs_sb3]
    assert chosen
    return chosen


def command(*arguments: object, lines: str = "") -> subprocess.CompletedProcess[str]:
    words = [COMMAND, *map(str, arguments)]
    return subprocess.run(words, input=lines, text=True, capture_output=True, timeout=60)


def to_lines(rows: Any) -> str:
    return "\n".join(" ".join(map(str, row)) for row in rows)


def from_lines(lines: list[str]) -> Any:
    return np.loadtxt(lines, ndmin=2, dtype=np.float32)


class Noise(gymnasium.Env):
    """Observations at random, in episodes of 25 steps. It checks each action."""

    def __init__(
        self, observations: spaces.Space = VECTOR, actions: spaces.Space = TORQUES
    ) -> None:
        self.observation_space, self.action_space = copy.deepcopy((observations, actions))
        self.observation_space.seed(0)
        self.actions = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        if seed is not None:
            self.observation_space.seed(seed)
        self.age = 0
        return self.observation_space.sample(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        assert action in self.action_space
        self.actions.append(action)
        self.age += 1
        return self.observation_space.sample(), 1.0, False, self.age == 25, {}
