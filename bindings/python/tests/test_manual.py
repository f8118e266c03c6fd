"""The manual's programs run. `with_torch` has those that need Stable-Baselines3."""

import shutil
from pathlib import Path

import pytest

from support import FIXTURES, manual_programs


def test_each_program_runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "onnx" / "sb3_td3_old.onnx", "policy.onnx")
    for program in manual_programs(needs_sb3=False):
        exec(program, {})
