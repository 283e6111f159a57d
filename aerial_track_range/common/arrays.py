"""Array types, and the base of the one-row-an-object tables that the stages exchange."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

# The names are for readers: NumPy's annotations cannot follow a dtype through arithmetic.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
Names = NDArray[np.str_]
Image = NDArray[np.uint8]

_Rows = TypeVar("_Rows", bound="Rows")


@dataclass(frozen=True)
class Rows:
    """A dataclass whose fields are all arrays of one length."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self: _Rows, which: Bools | Ints | slice) -> _Rows:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def __setitem__(self: _Rows, which: Bools | Ints, rows: _Rows) -> None:
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(rows, field.name)

    @classmethod
    def of_all(cls: type[_Rows], parts: Sequence[_Rows]) -> _Rows:
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def joined(self: _Rows, other: _Rows) -> _Rows:
        return self.of_all((self, other))


def wrapped(angles: Floats, period: float) -> Floats:
    """From 0 up to the period. NaN stays NaN, of which NumPy 1.21's `%` would warn."""
    return angles - period * np.floor(angles / period)
