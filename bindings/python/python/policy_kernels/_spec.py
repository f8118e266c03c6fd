"""What is fixed when a learner is made. The native agent reads these by their fields' names."""

import operator
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Any

from ._native import Error

# With the output layer, as many as a policy file holds.
MAX_HIDDEN_LAYERS = 31


@dataclass(frozen=True)
class Dense:
    """A dense layer with an activation of its own."""

    width: int
    activation: str = "identity"


@dataclass(frozen=True)
class Norm:
    """Layer norm, then an activation. It learns a gain and a bias if it is `affine`."""

    activation: str = "identity"
    affine: bool = True


Layers = Sequence[int | Dense | Norm]


@dataclass(frozen=True)
class Network:
    """Hidden layers: dense ones of these `widths`, then any further `layers`."""

    widths: list[int]
    activation: str
    layers: list[tuple[str, int, str]]
    frozen: int

    @classmethod
    def of(cls, layers: Layers, activation: str, frozen: int) -> "Network":
        """A plain number in `layers` is the width of a dense layer with `activation`."""
        if not isinstance(layers, Sized):
            raise TypeError(f"expected a list of hidden layers, found {layers!r}")
        if len(layers) > MAX_HIDDEN_LAYERS:
            raise Error(f"expected at most {MAX_HIDDEN_LAYERS} hidden layers, found {len(layers)}")
        described = [_describe(layer, activation) for layer in layers]
        frozen = count("frozen", frozen)
        # Only a list of plain widths has a state dict that SB3 can load.
        if all(kind == "dense" and own == activation for kind, _, own in described):
            return cls([width for _, width, _ in described], str(activation), [], frozen)
        return cls([], str(activation), described, frozen)


@dataclass(frozen=True)
class Spec:
    algorithm: str
    observations: int
    privileged: int
    actions: int
    bounds: tuple[list[float], list[float]] | None
    actor: Network
    critic: Network
    batch: int
    micro_batch: int | None
    buffer: str
    capacity: int
    seed: int
    original: tuple[bytes, float] | None


def count(name: str, value: Any, bits: int = 32) -> int:
    """`value` as an int, or an error that has its name. A whole float, such as 1e5, will do."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name}: expected an int, found {value!r}") from None
    if not 0 <= number < 2**bits:
        raise Error(f"{name}: expected 0 to 2**{bits} - 1, found {number}")
    return number


def _describe(layer: int | Dense | Norm, activation: str) -> tuple[str, int, str]:
    if isinstance(layer, Norm):
        return "norm" if layer.affine else "plain_norm", 0, str(layer.activation)
    dense = layer if isinstance(layer, Dense) else Dense(layer, activation)
    return "dense", count("a layer's width", dense.width), str(dense.activation)
