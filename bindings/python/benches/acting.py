"""Times one step of each ONNX policy in a folder, here and in ONNX Runtime.

    python acting.py FOLDER

The runtime has one thread, and its inputs and outputs are bound beforehand, which is its fastest
way. It is not charged for carrying the state or for copying the observation. The figures are the
least of 200 interleaved runs of 500 steps.
"""

import argparse
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from policy_kernels import Policy

RUNS, STEPS = 200, 500


def compare(path: Path) -> tuple[float, float]:
    """The seconds for a step of ours, and for one of the runtime's."""
    policy, generator = Policy.from_onnx(path), np.random.default_rng(0)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    observed, inputs = dict(policy.inputs), {}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        deviation = 0.3 if port.name in observed else 0
        inputs[port.name] = generator.normal(0, deviation, shape).astype(np.float32)
    outputs = session.run(None, inputs)
    observation = np.concatenate([inputs[name].ravel() for name in observed])
    np.testing.assert_allclose(policy.act(observation), outputs[0].ravel(), rtol=1e-4, atol=1e-4)

    binding, view = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    for name, values in inputs.items():
        binding.bind_ortvalue_input(name, view(values))
    for port, values in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(port.name, view(values))

    def seconds(step: Callable[[], object]) -> float:
        return timeit.timeit(step, number=STEPS) / STEPS

    steps = (lambda: policy.act(observation), lambda: session.run_with_iobinding(binding))
    ours, theirs = np.min([[seconds(step) for step in steps] for _ in range(RUNS)], axis=0)
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.onnx"))
    if not paths:
        parser.error("the folder has no .onnx file")
    for path in paths:
        ours, theirs = compare(path)
        times = f"{ours * 1e6:.2f} us, ONNX Runtime {theirs * 1e6:.2f} us"
        print(f"{path.stem}: {times}, {theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
