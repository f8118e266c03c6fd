"""`Policy.from_torch`."""

from typing import Any

import numpy as np
import pytest
import torch
from torch import nn

from policy_kernels import Error, Policy

pytestmark = pytest.mark.filterwarnings("ignore")


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(3, 4), nn.Linear(4, 2)

    def forward(self, x: torch.Tensor, h: torch.Tensor, c: torch.Tensor) -> Any:
        y, state = self.lstm(x[None], (h, c))
        return self.head(y[0]), state


class Greedy(nn.Linear):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x).argmax(dim=-1)


def plain() -> nn.Module:
    layers = [nn.Linear(3, 8), nn.LayerNorm(8), nn.ELU(), nn.Dropout(), nn.Linear(8, 2), nn.Tanh()]
    return nn.Sequential(*layers)


@pytest.fixture
def rows() -> torch.Tensor:
    torch.manual_seed(0)
    return torch.randn(10, 3)


def scripted() -> torch.nn.Module:
    if not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch no longer has TorchScript")
    return torch.jit.script(plain())


@pytest.mark.parametrize(
    "build",
    [plain, lambda: plain().double(), scripted, lambda: Greedy(3, 4)],
)
def test_a_module_converts_and_stays_in_its_mode(build: Any, rows: torch.Tensor) -> None:
    module = build()
    policy = Policy.from_torch(module, np.zeros((1, 3)))
    assert all(part.training for part in module.modules())
    expected = module.eval()(rows.to(next(module.parameters()))).detach()
    np.testing.assert_allclose(policy.act_on_rows(rows), expected, atol=1e-5)


def test_a_recurrent_module_carries_its_state(rows: torch.Tensor) -> None:
    module, zeros = Recurrent(), torch.zeros(1, 1, 4)
    policy, state = Policy.from_torch(module, rows[:1], zeros, zeros), (zeros, zeros)
    for row in rows:
        action, state = module(row[None], *state)
        np.testing.assert_allclose(policy.act(row), action[0].detach(), atol=1e-5)


def test_what_a_policy_cannot_hold_is_refused(rows: torch.Tensor) -> None:
    class Drifting(nn.Linear):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return super().forward(x) + (not torch.onnx.is_in_onnx_export())

    with pytest.raises(Error, match=r"^node .* \(Softmax\)"):
        Policy.from_torch(nn.Sequential(nn.Linear(3, 2), nn.Softmax(dim=1)), rows[:1])
    with pytest.raises(Error, match="off from the module by 1"):
        Policy.from_torch(Drifting(3, 2), rows[:1])
