"""The notes in a state dict's metadata. A number is its IEEE 754 bits, in hexadecimal."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import Error

WRITER = "policy-kernels"
Notes = dict[str, str]


def flag(value: bool) -> str:
    return "true" if value else "false"


def encode(values: Any) -> str:
    return " ".join(struct.pack(">d", value).hex() for value in np.ravel(values))


def _decode(text: str) -> NDArray[Any]:
    words = [bytes.fromhex(word) for word in text.split()]
    if any(len(word) not in (4, 8) for word in words):
        raise Error("a number in the file's notes is damaged")
    return np.array([struct.unpack(">f" if len(word) == 4 else ">d", word)[0] for word in words])


def decode_single(text: str) -> NDArray[Any]:
    return _decode(text).astype(np.float32)


def read_numbers(notes: Notes, key: str, length: int) -> NDArray[Any]:
    values = _decode(notes.get(key, ""))
    if len(values) != length:
        raise Error(f"the file notes {len(values)} numbers for {key}, not {length}")
    return values
