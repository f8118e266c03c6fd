"""Converts, runs and trains the policies that the policy-kernels crate runs on a chip.

`Policy` acts, `Learner` trains, `Adapter` improves a deployed policy, `Sinkhorn` matches
distributions, and `kernels` has the rest.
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
from ._adapter import Adapter, Decision, Evidence
from ._learner import Glitches, Learner
from ._spec import Dense, Norm
from ._training import Progress, linear

__all__ = [
    "Accuracy",
    "Adapter",
    "Decision",
    "Dense",
    "Error",
    "Evidence",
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
