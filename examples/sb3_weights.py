"""The earlier name of `policy_kernels.sb3`. It needs the Python package in bindings/python."""

from policy_kernels.sb3 import load, save

__all__ = ["load", "save"]
