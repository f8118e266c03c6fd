"""Converts a torch module through ONNX."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ._native import Error, Policy

PROBES = 32
# That of a policy file's self-test: far above rounding, and far below any real difference.
TOLERANCE = 1e-3


def to_policy(module: torch.nn.Module, observation: Any, state: Sequence[Any]) -> Policy:
    """This is `Policy.from_torch`. The module is left in the mode that it was in."""
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"module: expected a torch.nn.Module, found {type(module).__name__}")
    like = next(module.parameters(), torch.zeros(0))
    example, *zeros = (torch.as_tensor(value).detach().to(like) for value in (observation, *state))
    # The exporter takes one tensor that is passed twice for one input.
    zeros = [torch.zeros_like(part) for part in zeros]
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        policy = _convert(module, example, zeros)
        _compare_actions(policy, module, example, zeros)
    finally:
        for part, was_training in modes:
            part.training = was_training
    policy.reset()
    return policy


def _convert(module: torch.nn.Module, example: torch.Tensor, state: list[torch.Tensor]) -> Policy:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{type(module).__name__}.onnx")
        torch.onnx.export(
            module,
            (example, *state),
            path,
            output_names=["actions"],
            # The newer exporter refuses TorchScript.
            dynamo=not isinstance(module, torch.jit.ScriptModule),
            verbose=False,
        )
        try:
            return Policy(bytes(Policy.from_onnx(path, "actions")))
        except Error as error:
            raise Error(str(error).removeprefix(f"{path}: ")) from None


def _compare_actions(
    policy: Policy, module: torch.nn.Module, example: torch.Tensor, state: list[torch.Tensor]
) -> None:
    generator = np.random.default_rng(0)
    for size in np.geomspace(0.01, 10, PROBES):
        seen = example + torch.as_tensor(generator.normal(0, size, example.shape)).to(example)
        found = policy.act(seen.cpu().numpy())
        with torch.no_grad():
            action, *rest = _tensors(module(seen, *state))
        state, expected = rest[: len(state)], action.cpu().numpy().ravel()
        error = np.abs(found - expected).max()
        if not error <= TOLERANCE * (1 + np.abs(expected).max()):
            raise Error(
                f"the converted policy is off from the module by {error:.3g}; "
                "the module does something that ONNX does not record"
            )


def _tensors(outputs: Any) -> list[torch.Tensor]:
    """A module's outputs in the exporter's order, however they are nested."""
    if isinstance(outputs, torch.Tensor):
        return [outputs]
    parts = outputs.values() if isinstance(outputs, dict) else outputs or ()
    return [tensor for part in parts for tensor in _tensors(part)]
