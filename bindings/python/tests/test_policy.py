"""Policies: converting, acting, saving and quantising."""

import copy
import errno
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from policy_kernels import Error, Policy
from support import FIXTURES, ROOT, command, from_lines, recorded, to_lines

MODELS = recorded("onnx/actions.json")
PENDULUM = ROOT / "examples" / "models" / "pendulum_policy.safetensors"


def convert(name: str) -> Policy:
    return Policy.from_onnx(FIXTURES / "onnx" / f"{name}.onnx", MODELS[name]["output"])


def observations(policy: Policy, count: int = 5) -> Any:
    return np.random.default_rng(0).normal(size=(count, policy.observation_len)).astype(np.float32)


@pytest.mark.parametrize("kind", ["sac", "td3", "ppo", "ppo_discrete", "dqn"])
def test_a_policy_gives_the_recorded_actions_and_the_commands(kind: str, tmp_path: Path) -> None:
    steps, path = recorded("policies.json")[kind], tmp_path / "policy.safetensors"
    is_discrete = kind in ("dqn", "ppo_discrete")
    options = ["--algorithm", kind[:3]] + ([] if is_discrete else ["--low=-2,0", "--high=2,0.5"])
    command("convert", *options, FIXTURES / f"{kind}.safetensors", path).check_returncode()
    policy = Policy.load(path)

    actions = [policy.act(observation) for observation in steps["observations"]]
    assert policy.is_discrete == is_discrete == isinstance(actions[0], int)
    assert_allclose(np.ravel(actions), np.ravel(steps["actions"]), rtol=0, atol=1e-5)
    assert_array_equal(policy.act_on_rows(steps["observations"]), actions, strict=True)
    printed = command("act", path, lines=to_lines(steps["observations"])).stdout
    assert_array_equal(from_lines(printed.splitlines()).ravel(), np.ravel(actions))


@pytest.mark.filterwarnings("ignore:.action_masks")
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_actions_of_onnx_runtime(name: str) -> None:
    policy, steps = convert(name), MODELS[name]
    actions = [np.ravel(policy.act(row)) for row in from_lines(steps["observations"])]
    assert_allclose(actions, from_lines(steps["actions"]), rtol=2e-5, atol=2e-5)


def test_dropping_action_masks_is_a_warning() -> None:
    with pytest.warns(UserWarning, match="action_masks"):
        convert("unity_discrete_old")


def test_recurrent_state_carries_on_resets_and_can_be_put_back() -> None:
    policy = convert("lstm_old")
    rows = observations(policy)
    first = policy.act_on_rows(rows)
    state, second = policy.state, policy.act_on_rows(rows)
    assert not np.allclose(first, second)
    policy.state = state
    twins = [copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    for same in [policy, *twins]:
        assert_array_equal(same.act_on_rows(rows), second)
    policy.reset()
    assert_array_equal([policy.act(row) for row in rows], first)


def test_a_refused_step_leaves_the_state_alone() -> None:
    policy = convert("gru_old")
    rows = observations(policy)
    policy.act(rows[0])
    state, rows[3, 0] = policy.state, np.nan
    with pytest.raises(Error, match="row 3: observation"):
        policy.act_on_rows(rows)
    with pytest.raises(Error, match="state: expected finite"):
        policy.state = state + np.inf
    with pytest.raises(Error, match="state: expected shape"):
        policy.state = [0.0]
    assert_array_equal(policy.state, state)


def test_any_layout_of_an_observation_reads_the_same() -> None:
    policy, plain = Policy.load(PENDULUM), np.float32([1, 0, 2])
    misaligned = np.frombuffer(b"\0" + plain.tobytes(), np.float32, offset=1)
    strided, reversed_ = plain.repeat(2)[::2], plain[::-1].copy()[::-1]
    typed = [plain.astype(dtype) for dtype in (">f4", "f2", "f8", "u1")]
    for same in [misaligned, strided, reversed_, plain[None], [1, 0, 2], (1.0, 0, 2), *typed]:
        assert_array_equal(policy.act(same), policy.act(plain), strict=True)
    rows = observations(policy)
    assert_array_equal(policy.act_on_rows(np.asfortranarray(rows)), policy.act_on_rows(rows))
    assert policy.act_on_rows(rows[:0]).shape == (0, 1)


@pytest.mark.parametrize(
    ("observation", "kind", "message"),
    [
        ([1, 0], Error, "observation: expected length 3, found 2"),
        ([1, 0, np.nan], Error, "observation: expected .* found NaN"),
        ([1, 0, None], TypeError, "observation: expected real numbers"),
        (["1", "0", "2"], TypeError, "observation: expected real numbers"),
        ([1j, 0, 0], TypeError, "observation: expected real numbers"),
        ({"angle": 1}, TypeError, "have no names"),
    ],
)
def test_a_bad_observation_is_named(observation: Any, kind: type, message: str) -> None:
    with pytest.raises(kind, match=message):
        Policy.load(PENDULUM).act(observation)


def test_named_inputs_are_joined_in_the_models_order() -> None:
    policy = convert("joined_old")
    names, lens = zip(*policy.inputs, strict=True)
    row = observations(policy)[0]
    parts = list(zip(names, np.split(row, np.cumsum(lens)[:-1]), strict=True))
    assert len(parts) > 1
    assert_array_equal(policy.act(dict(reversed(parts))), policy.act(row))
    with pytest.raises(Error, match=f"{names[0]}: expected length {lens[0]}"):
        policy.act(dict(parts) | {names[0]: row})
    with pytest.raises(KeyError, match=names[0]):
        policy.act(dict(parts[1:]))


def test_it_saves_as_a_policy_file_or_as_onnx(tmp_path: Path) -> None:
    policy = Policy(PENDULUM.read_bytes() + b"\xff" * 9)
    policy.save(tmp_path / "copy.safetensors")
    assert (tmp_path / "copy.safetensors").read_bytes() == bytes(policy) == PENDULUM.read_bytes()
    policy.save(str(tmp_path / "copy.onnx"))
    rows, back = observations(policy), Policy.from_onnx(tmp_path / "copy.onnx")
    assert_allclose(back.act_on_rows(rows), policy.act_on_rows(rows), atol=1e-5)
    with pytest.raises(Error, match="recurrent"):
        convert("gru_old").save(tmp_path / "copy.onnx")
    assert bytes(Policy.from_onnx(tmp_path / "copy.onnx")) == bytes(back)


def test_a_missing_file_is_an_os_error(tmp_path: Path) -> None:
    path = tmp_path / "no" / "file"
    for call in (Policy.load, Policy.from_onnx, Policy.load(PENDULUM).save):
        with pytest.raises(FileNotFoundError) as caught:
            call(path)
        assert (caught.value.errno, caught.value.filename) == (errno.ENOENT, str(path))


def test_a_file_of_the_wrong_kind_is_named() -> None:
    with pytest.raises(Error, match="gemm.onnx: this is not a policy file"):
        Policy.load(FIXTURES / "onnx" / "gemm.onnx")
    with pytest.raises(Error, match=r'operator.onnx: .*"y" \(Softsign\)'):
        Policy.from_onnx(FIXTURES / "onnx" / "refused" / "operator.onnx")


@pytest.mark.parametrize("name", ["policy_v1", "policy_v2"])
def test_a_stored_file_opens_and_a_damaged_one_does_not(name: str) -> None:
    data = (FIXTURES / f"{name}.safetensors").read_bytes()
    assert Policy(data).is_quantized == (name == "policy_v2")
    for index in range(0, len(data), 7):
        damaged = bytearray(data)
        damaged[index] ^= 0x10
        for refused in (damaged, data[:index]):
            with pytest.raises(Error):
                Policy(refused)


def test_quantising_gives_the_commands_file(tmp_path: Path) -> None:
    policy = Policy.load(PENDULUM)
    rows = observations(policy, 400)
    small, accuracy = policy.quantize(rows, bits=16)
    assert (accuracy.calibrated, accuracy.tested) == (300, 100)
    largest = np.abs(small.act_on_rows(rows[300:]) - policy.act_on_rows(rows[300:])).max()
    assert 0 < accuracy.largest == pytest.approx(largest, rel=1e-3)

    (tmp_path / "rows").write_text(to_lines(rows))
    command("quantize", PENDULUM, tmp_path / "small", "--calibrate", tmp_path / "rows", "--bits=16")
    assert bytes(small) == (tmp_path / "small").read_bytes()
    with pytest.raises(Error, match="the actions are off by"):
        policy.quantize(rows, tolerance=1e-6)
    with pytest.raises(Error, match="observations: expected rows of 3, found 400"):
        policy.quantize(rows.T)
