"""Seeded programs full of branches, loops, exits and shared state: graph mode against eager mode."""

import random
import re

import pytest

import augkit as ak
from tests.tracing.modes import agree, define, outcome

PLACES = ["x", "y", "s['a']", "s['b']", "alias['a']", "box[0]", "note.value"]
QUESTIONS = [
    "isinstance(coin, bool)",
    "isinstance(k, float)",
    "np.isscalar(y)",
    "isinstance(cells, np.ndarray)",
]
NEED_SOURCE = [
    "coin is True",
    "coin_flip() is not False",
    "x is None",
    "hasattr(k, 'shape')",
    "type(k) is int",
]
REFUSED = ["str(k) == '1'", "~coin", "'1' in repr(x)"]
HEADER = """\
def {name}(s):
    x, y, count, log, alias, box = s['a'], s['b'], 0, [], s, [1]
    note, coin, k = types.SimpleNamespace(value=2), coin_flip(), integers(3)
    cells = same = ak.ops.arange(4)
"""
FOOTER = "    return x + 2 * y + 3 * box[0] + 5 * note.value + count + sum(log) + cells[0] + 7 * same.sum()\n"


class Writer:
    def __init__(self, seed, has_source):
        self.questions = QUESTIONS + NEED_SOURCE * has_source + REFUSED * (seed % 10 == 9)
        self.kinds = ["simple", "simple", "simple", "if", "elif", "exit", "for", "try"] + [
            "match"
        ] * has_source
        self.pick = random.Random(seed).choice
        self.helpers = []

    def program(self):
        text = ""
        for name, depth in [("inner", 1), ("outer", 2)]:
            text += (
                HEADER.format(name=name) + "".join(f"{line}\n" for line in self.block(depth, False)) + FOOTER
            )
            self.helpers.append(name)
        return text + "def step(s):\n    return {'a': outer(s), 'b': integers(99) + 3 * s['a'] + s['b']}\n"

    def value(self):
        arrays = [f"cells[{self.pick(range(4))}]", "np.flip(same)[1]", "np.arange(5, 8)[k]"]
        return self.pick([*PLACES, "count", "integers(9)", "3", self.pick(arrays)])

    def condition(self):
        simple = ["coin_flip()", "coin", "not coin", "k == 1", "0 < k < 2", f"{self.value()} % 2 == 0"]
        simple.append(self.pick(self.questions))
        return self.pick([*simple, f"{self.pick(simple)} {self.pick(['and', 'or'])} {self.pick(simple)}"])

    def simple(self):
        target = self.pick(PLACES)
        return self.pick(
            [f"{target} = ({self.value()} * 3 + {self.value()}) % 101"] * 3
            + [f"{target} = {helper}(s) % 101" for helper in self.helpers]
            + [
                f"{target} = {self.value()} if {self.condition()} else {self.value()}",
                f"{target} = ak.cond({self.condition()}, integers, lambda v: v, {self.value()} + 1)",
                f"{target} = min({self.value()}, {self.value()})",
                f"{target} = [x, y, 7][k]",
                f"t = {self.value()}; {target} = t + 1",
                f"cells[{self.pick(['0', '1:3', 'k:', 'cells > 2'])}] = {self.value()}",
                "cells = np.concatenate([cells[1:], same[:1]])",
                "count += 1",
                "log.append(x)",
                "coin = coin_flip()",
            ]
        )

    def block(self, depth, in_loop):
        count = self.pick([1, 2, 3] if depth == 2 else [1, 2])
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        kind = self.pick(self.kinds) if depth else "simple"
        exits = [f"raise ValueError({self.pick(range(9))})", "return x"] + ["break", "continue"] * in_loop
        headers = {
            "if": [f"if {self.condition()}:"],
            "elif": [f"if {self.condition()}:", f"elif {self.condition()}:", "else:"],
            "for": [f"for _ in range({self.pick(['2', 'k', 'integers(3)'])}):"],
            "try": ["try:", self.pick(["except ValueError:", "except Exception:", "finally:"])],
        }
        if kind == "exit":
            return [f"if {self.condition()}:", f"    {self.pick(exits)}"]
        if kind == "match":
            patterns = [self.pick(["True, True", "False, _", "(_, False) | (True, None)"]), "bool(), _"]
            cases = [line for p in patterns for line in [f"case {p}:", *self.block(depth - 1, in_loop)]]
            return ["match coin, coin_flip():", *(f"    {line}" for line in cases)]
        if kind == "simple":
            return [self.simple()]
        return [
            line
            for head in headers[kind]
            for line in [head, *self.block(depth - 1, in_loop or kind == "for")]
        ]


@pytest.mark.parametrize("has_source", [True, False], ids=["source", "no source"])
@pytest.mark.parametrize("first", range(0, 60, 10))
def test_graph_mode_equals_eager_mode(first, has_source):
    refused = 0
    for seed in range(first, first + 10):
        step, sample = (
            define(Writer(seed, has_source).program(), has_source=has_source),
            {"a": seed % 7, "b": seed % 4},
        )
        try:
            ak.Pipeline([step]).trace(sample)
        except ak.TraceError as error:
            assert re.search("too many paths|no text yet|not x|for some samples this array", str(error)), seed
            refused += "too many paths" in str(error)
        except ak.DataError:
            eager = ak.Pipeline([step], mode="eager")
            assert all(isinstance(outcome(eager, sample, index), str) for index in range(12)), seed
        else:
            agree(step, sample, count=12)
    assert refused <= (1 if has_source else 3)
