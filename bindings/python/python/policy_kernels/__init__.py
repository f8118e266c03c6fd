"""Converts, runs and trains the policies that the policy-kernels crate runs on a chip.

`Policy` acts, `Learner` trains, `Sinkhorn` matches distributions, and `kernels` has the rest.
"""

from ._native import (  # isort: skip (it also makes the module `kernels`)
    Accuracy,
    Error,
    FixedSinkhorn,
    FixedTransport,
    Losses,
    NotConvergedError,
    Policy,
    Sinkhorn,
    Transport,
    __version__,
    backend,
)
from . import kernels
from ._learner import Glitches, Learner
from ._spec import Dense, Norm
from ._training import Progress, linear

__all__ = [
    "Accuracy",
    "Dense",
    "Error",
    "FixedSinkhorn",
    "FixedTransport",
    "Glitches",
    "Learner",
    "Losses",
    "Norm",
    "NotConvergedError",
    "Policy",
    "Progress",
    "Sinkhorn",
    "Transport",
    "__version__",
    "backend",
    "kernels",
    "linear",
]
