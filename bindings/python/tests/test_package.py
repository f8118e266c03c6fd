"""The installed package as a whole, and its command."""

import importlib.metadata
import signal
import subprocess
import sys
from pathlib import Path

import policy_kernels
from support import COMMAND, FIXTURES, ROOT, command


def test_importing_needs_no_pytorch() -> None:
    program = "import sys, policy_kernels.kernels; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_it_is_installed_with_its_types() -> None:
    folder = Path(policy_kernels.__file__).parent
    assert ROOT / "bindings" / "python" / "python" not in folder.parents
    assert all((folder / name).exists() for name in ("py.typed", "_native.pyi", "kernels.pyi"))


def test_the_package_and_the_command_have_the_crates_version() -> None:
    version = importlib.metadata.version("policy-kernels")
    assert policy_kernels.__version__ == version
    assert f'\nversion = "{version}"\n' in (ROOT / "Cargo.toml").read_text()
    assert command("--version").stdout == f"policy-kernels {version}\n"


def test_the_command_fails_with_its_message(tmp_path: Path) -> None:
    outcome = command("inspect", tmp_path / "nothing here")
    assert (outcome.returncode, outcome.stdout) == (1, "")
    assert outcome.stderr.startswith(f"error: {tmp_path / 'nothing here'}: ")


def test_ctrl_c_stops_the_command_while_it_waits_for_input() -> None:
    words = [COMMAND, "act", ROOT / "examples" / "models" / "pendulum_policy.safetensors"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        print("1 0 0", file=child.stdin, flush=True)
        assert abs(float(child.stdout.readline())) <= 2
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=30) == -signal.SIGINT


def test_a_policy_prints_what_inspect_does() -> None:
    path = FIXTURES / "policy_v2.safetensors"
    assert f"{policy_kernels.Policy.load(path)}\n" == command("inspect", path).stdout
