"""The tables that the planner works on.

A graph is lowered to instructions, and each sample has a register per instruction. A register holds a
number, or the id of a *link*. A link is an array that may not exist yet: either a stored one, or its
parent link plus one op. Following the parents gives the chain of ops that the sample really took,
whatever branches lay between them. That chain is what gets fused.
"""

from enum import IntEnum

import numpy as np

from augkit.native.memory import records

MAX_RANK = 4  # of the arrays whose shape is checked in compiled code
ANY = -1  # a size that may vary
NO_LINK = -1

# What a sample waits for, if not for an instruction.
FINISHED = -1
STARTING = -2
FAULTED = -3
ANYTHING = -4  # to resume all samples


class Problem(IntEnum):
    NONE = 0
    REQUIREMENT = 1
    NO_SUCH_BRANCH = 2
    ZERO_DIVISION = 3
    BAD_DRAW = 4
    BAD_SIZE = 5
    TOO_LARGE = 6
    CROP_OUTSIDE = 7
    BAD_PADDING = 8
    BAD_MATRIX = 9
    NO_FRAME = 10
    LEFT_BEHIND = 11
    BAD_OFFSETS = 12
    SIZES_DIFFER = 13
    COUNTS_DIFFER = 14
    NO_SUCH_OBJECT = 15


class Layout(IntEnum):
    OTHER = 0
    PICTURE = 1  # height × width, with or without channels
    PLANES = 2  # a picture for each object
    POINTS = 3
    NORMALIZED_POINTS = 4


NO_KERNEL = -1  # an effect that only changes the dtype

INSTRUCTION = np.dtype(
    [
        ("op", "i8"),
        ("group", "i8"),
        ("first", "i8"),  # where its arguments start in the argument table
        ("count", "i8"),
        ("awaited", "i8"),  # how many of them may not be done yet. The rest are constants or inputs
        ("slot", "i8"),  # which of a sample's links is its result
        ("per_batch", "i8"),
        ("partner", "i8"),  # for BORROW: its rank among the partners
        # For a host op: the address of compiled code that tries first, or 0; and that of what it is told.
        ("shortcut", "i8"),
        ("settings", "i8"),
        # The result, if it is an array.
        ("layout", "i8"),
        ("dtype", "i8"),
        ("item_size", "i8"),
        ("is_float", "i8"),
        ("type_number", "i8"),  # NumPy's
        ("rank", "i8"),
        ("shape", "i8", (MAX_RANK,)),
        # The parameters that follow the arguments of fixed meaning: a fill, or an effect's numbers.
        ("first_number", "i8"),
        # A move.
        ("interpolation", "i8"),
        ("antialias", "i8"),
        ("border", "i8"),
        ("readings", "i8"),  # of objects' masks: how often they may have been read on their way here
        # An effect. Its operand, if it has one, is argument 1.
        ("kernel", "i8"),
        ("is_sampler", "i8"),
        ("measure", "i8"),
        ("table_size", "i8"),
        ("same_size", "i8"),
        ("commutes", "i8"),
        ("colors", "i8"),
        ("peak", "f8"),
    ],
    align=True,
)

# Where a value lies. `pose` maps the source's frame to the present one, both scaled to the unit square,
# so a plain resize leaves it alone. `bend` sums up what no matrix describes; NaN there matches anything.
FRAME = np.dtype(
    [
        ("height", "i8"),  # 0 for points that have no frame
        ("width", "i8"),
        ("source_height", "i8"),
        ("source_width", "i8"),
        ("bend", "f8"),
        ("pose", "f8", (9,)),
    ],
    align=True,
)

LINK = np.dtype(
    [
        ("frame", FRAME),
        ("count", "i8"),  # the length of the first axis
        ("channels", "i8"),
        ("instruction", "i8"),
        ("registers", "i8"),  # the address of its sample's registers
        ("parent", "i8"),  # negative if it has none
        ("address", "i8"),  # of its array, or 0 if that does not exist yet
        ("outlines", "i8"),  # the address of boxes' outlines or of masks' patches, or 0
        ("matrix", "f8", (9,)),  # for a move: from the parent's coordinates to its own
        ("inverse", "f8", (9,)),
    ],
    align=True,
)

MACHINE = np.dtype(
    [
        ("instructions", "i8"),
        ("arguments", "i8"),
        ("order", "i8"),  # of the instructions that every sample needs. It ends in the last instruction
        ("length", "i8"),  # instructions, and so registers per sample
        ("slots", "i8"),  # links per sample
        ("registers", "i8"),
        ("done", "i8"),  # a byte per register
        ("links", "i8"),
        ("stack", "i8"),
        ("indices", "i8"),
        ("problem", "i8"),
        ("problem_row", "i8"),
        ("problem_instruction", "i8"),
        ("usual_partners", "i8"),  # if not, only Python can tell whom a sample borrows from
        ("is_alone", "i8"),  # a sample is its own partner
        # What a shortcut is called for.
        ("row", "i8"),
        ("index", "i8"),
        ("seed", "i8"),
        ("epoch", "i8"),
        ("wanted_masks", "i8"),  # for each sample: a link whose patches it waits for, or NO_LINK
        # The arena.
        ("free", "i8"),
        ("end", "i8"),
        ("lacking", "i8"),
    ],
    align=True,
)


def word_of(name: str) -> int:
    """Where a member of the machine lies, for Python, which is much slower on NumPy's records."""
    return (MACHINE.names or ()).index(name)


instruction_at = records(INSTRUCTION)
link_at = records(LINK)
machine_at = records(MACHINE)
