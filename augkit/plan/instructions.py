"""The instructions that primitives are lowered to, and that the planner runs for each sample."""

from enum import IntEnum

CONSTANT_BORDER = -1  # in place of a `Border`: the fill shows


class Group(IntEnum):
    """Which part of the planner runs an instruction. An `Op`'s hundreds are its group."""

    CONTROL = 0
    DRAW = 1
    MOVE = 2  # it makes a link that a matrix describes
    LINK = 3  # it makes any other link
    ARITHMETIC = 4


class Op(IntEnum):
    GIVEN = 0  # a constant or an input
    HOST = 1  # Python computes it
    STORED = 2  # its argument, once Python has made that a real array
    SELECT = 3  # arguments: the value to branch on, then a key and an arm for each case
    THEN = 4
    REQUIRE = 5
    EPOCH = 6
    HEIGHT = 7
    WIDTH = 8
    COUNT = 9
    ALIGNED = 10
    BORROW = 11  # its first argument, as another sample of the batch has it
    INDEX = 12
    ALONE = 13

    COIN_FLIP = 100
    UNIFORM = 101
    NORMAL = 102
    INTEGERS = 103
    BETA = 104
    PERMUTATION = 105

    FLIP = 200
    TRANSPOSE = 201
    RESIZE = 202
    CROP = 203
    PAD = 204
    WARP = 205
    DISPLACE = 300
    PASTE = 301
    EFFECT = 302
    TAKE = 303

    ADD = 400
    SUBTRACT = 401
    MULTIPLY = 402
    DIVIDE = 403
    FLOOR_DIVIDE = 404
    MODULO = 405
    POWER = 406
    NEGATIVE = 407
    ABSOLUTE = 408
    MINIMUM = 409
    MAXIMUM = 410
    AND = 411
    OR = 412
    XOR = 413
    NOT = 414
    TRUTH = 415
    LESS = 416
    LESS_EQUAL = 417
    EQUAL = 418
    NOT_EQUAL = 419
    ROUND = 420
    FLOOR = 421
    CEIL = 422
    TRUNC = 423
    SQRT = 424
    EXP = 425
    LOG = 426
    SIN = 427
    COS = 428
    ATAN2 = 429
    SCRAMBLE = 430

    @property
    def group(self) -> Group:
        return Group(self // 100)
