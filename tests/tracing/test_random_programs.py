"""Seeded programs full of branches, loops, exits and shared state: graph mode against eager mode.

For a long run: `python -m tests.tracing.test_random_programs COUNT [FIRST_SEED]`.
"""

import random
import re
import sys
from collections import Counter

import pytest

import augkit as ak
from tests.tracing.modes import define, outcome

PLACES = ["x", "y", "s['a']", "s['b']", "alias['a']", "box[0]", "note.value"]
QUESTIONS = [
    "isinstance(coin, bool)",
    "isinstance(k, float)",
    "np.isscalar(y)",
    "isinstance(s['path'], str)",
    "s['path'] == 'cat.png'",
]
NEED_SOURCE = [
    "coin is True",
    "coin_flip() is not False",
    "x is None",
    "s['a'] is None",
    "hasattr(k, 'shape')",
    "type(k) is int",
]
REFUSED = ["str(k) == '1'", "~coin", "'1' in repr(x)", "'cat' in str(s['path'])", "np.random.rand() < 0.5"]
IN_LIBRARIES = ["__import__('torch').rand(1) < 0.5", "__import__('cv2').flip(grid, 1)[0, 0] > 1"]
REASONS = "too many paths|no text yet|not x|for some samples this array|draws from|custom_op"
HEADER = """\
def {name}(s):
    x, y, count, log, alias, box = s['a'], s['b'], 0, [], s, [1]
    note, coin, k = types.SimpleNamespace(value=2), coin_flip(), integers(3)
"""
ARRAYS = "    cells = same = ak.ops.arange(4)\n    grid = ak.ops.arange(9).reshape(3, 3).copy()\n"
RESULT = "    return x + 2 * y + 3 * box[0] + 5 * note.value + count + sum(log)"
OF_ARRAYS = " + cells[0] + 7 * same.sum() + grid[0, 1] + 3 * grid[2, 2]"
STEP = """\
def step(s):
    return {'a': outer(s), 'b': integers(99) + 3 * s['a'] + s['b'] + step.shift}
step.shift = 0
"""
SAMPLES = 6


class Writer:
    """Ops on arrays are slow in eager mode, and a refusal ends a program, so only some programs have them."""

    def __init__(self, seed, has_source, imports, is_large):
        self.has_arrays, self.has_source, self.is_risky = seed % 7 == 0, has_source, seed % 10 == 9
        self.questions = QUESTIONS + NEED_SOURCE * has_source + REFUSED * self.is_risky
        if self.has_arrays:
            self.questions += ["isinstance(cells, np.ndarray)", *IN_LIBRARIES * (imports and self.is_risky)]
        self.kinds = ["simple", "simple", "simple", "if", "elif", "exit", "for", "try"] + [
            "match"
        ] * has_source
        self.pick = random.Random(seed).choice
        self.helpers = []
        self.functions = [("inner", 1), ("outer", 2)] if is_large else [("outer", self.pick([1, 1, 1, 2]))]

    def program(self):
        text = ""
        for name, depth in self.functions:
            text += HEADER.format(name=name) + ARRAYS * self.has_arrays
            text += "".join(f"{line}\n" for line in self.block(depth, False))
            text += RESULT + OF_ARRAYS * self.has_arrays + "\n"
            self.helpers.append(name)
        return text + STEP

    def value(self):
        arrays = ["np.arange(5, 8)[k]"]
        if self.has_arrays:
            arrays += [f"cells[{self.pick(range(4))}]", "np.flip(same)[1]", "grid[k, 1]"]
        return self.pick([*PLACES, "count", "integers(9)", "3", self.pick(arrays)])

    def on_arrays(self):
        turned = self.pick(["np.fliplr(grid)", "np.rot90(grid)", "grid.transpose(1, 0)"])
        return [
            f"cells[{self.pick(['0', '1:3', 'k:', 'cells > 2'])}] = {self.value()}",
            "cells = np.concatenate([cells[1:], same[:1]])",
            f"grid[{self.pick(['0:2, 1:3', 'k:, :2'])}] = {self.value()}",
            f"grid = {turned}.copy()",
            *["grid = np.arange(9, 0, -1)[grid % 9]"] * self.has_source,
        ]

    def container(self, depth):
        if not depth:
            return f"functools.partial({self.pick(['mark', 'maybe'])}, tag={self.pick(range(9))})"
        steps = f"steps=[{self.container(depth - 1)}, {self.container(0)}]"
        return "ak.augmentations." + self.pick([f"sequence({steps}, p=0.5)", f"random_order({steps})"])

    def condition(self):
        simple = ["coin_flip()", "coin", "not coin", "k == 1", "0 < k < 2", f"{self.value()} % 2 == 0"]
        simple.append(self.pick(self.questions))
        return self.pick([*simple, f"{self.pick(simple)} {self.pick(['and', 'or'])} {self.pick(simple)}"])

    def simple(self):
        target = self.pick(PLACES)
        nested = f"{self.container(self.pick([1, 1, 1, 1, 2]))}({{'a': x, 'b': y}})['a']"
        return self.pick(
            [f"{target} = ({self.value()} * 3 + {self.value()}) % 101"] * 3
            + [f"{target} = {helper}(s) % 101" for helper in self.helpers]
            + [
                f"{target} = {self.value()} if {self.condition()} else {self.value()}",
                f"{target} = ak.cond({self.condition()}, integers, lambda v: v, {self.value()} + 1)",
                f"{target} = min({self.value()}, {self.value()})",
                f"{target} = [x, y, 7][k]",
                f"t = {self.value()}; {target} = t + 1",
                self.pick([f"{target} = {nested} % 101", *[f"{target} = {self.value()}"] * 3]),
                "count += 1",
                "log.append(x)",
                "coin = coin_flip()",
            ]
            + (self.on_arrays() * 2 if self.has_arrays else [])
            + [f"{target} = ~(x < y) + 3"] * self.has_source
            + [f"{target} = len(f'{{x}}')"] * self.is_risky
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


def verdict(seed, has_source, imports=False, is_large=True, verify=True):
    """Either "equal", "differing", or the reason for a refusal."""
    step = define(Writer(seed, has_source, imports, is_large).program(), has_source=has_source)
    sample = {"a": seed % 5, "b": seed % 4, "path": ["cat.png", "dog.png"][seed % 3 == 0]}
    graph, eager = ak.Pipeline([step], seed=1, verify=verify), ak.Pipeline([step], seed=1, mode="eager")
    try:
        graph.trace(sample)
    except ak.TraceError as error:
        reason = re.search(REASONS, str(error))
        return f"refused: {reason[0] if reason else error}"
    except ak.DataError:  # every path raises
        always_fails = all(isinstance(outcome(eager, sample, index), str) for index in range(SAMPLES))
        return "equal" if always_fails else "differing"
    for index in range(SAMPLES):
        if index == SAMPLES - 1 and seed % 40 == 0:
            step.shift = 1
        if outcome(graph, sample, index) != outcome(eager, sample, index):
            return "differing"
    return "equal"


@pytest.mark.parametrize("has_source", [True, False], ids=["source", "no source"])
@pytest.mark.parametrize("first", range(0, 60, 10))
def test_graph_mode_equals_eager_mode(first, has_source):
    verdicts = {seed: verdict(seed, has_source) for seed in range(first, first + 10)}
    assert all(re.fullmatch(f"equal|refused: ({REASONS})", said) for said in verdicts.values()), verdicts
    assert list(verdicts.values()).count("equal") >= (8 if has_source else 6)


def main(count, first=0):
    """One program in three has no source, and one in eleven is large. Verifying would hide differences."""
    totals = Counter()
    for done, seed in enumerate(range(first, first + count), 1):
        said = verdict(seed, has_source=seed % 3 != 1, imports=True, is_large=seed % 11 == 0, verify=False)
        totals[said.partition(":")[0]] += 1
        if said != "equal":
            print(f"seed {seed}: {said}")
        if done % 100 == 0 or done == count:
            print(f"{done} programs: {dict(totals)}", flush=True)
    return totals["differing"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
