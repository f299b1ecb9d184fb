"""NumPy code, recorded as the operations of a target. Importing this fills the table of NumPy's functions."""

from augkit.lowered.symbols import arithmetic, indexing, matrices, reductions, shapes  # noqa: F401
from augkit.lowered.symbols.branching import choose, recorded, repeated
from augkit.lowered.symbols.symbol import Handle, Spec, Symbol, Tape, Target, Undecided, Unsupported

__all__ = [
    "Handle",
    "Spec",
    "Symbol",
    "Tape",
    "Target",
    "Undecided",
    "Unsupported",
    "choose",
    "recorded",
    "repeated",
]
