"""Seeded programs full of branches, loops, exits and shared state: graph mode against eager mode."""

import random

import pytest

import augkit as ak
from tests.tracing.modes import agree, define, outcome

PLACES = ["x", "y", "s['a']", "s['b']", "alias['a']", "box[0]", "note.value"]
HEADER = """\
def {name}(s):
    x, y, count, log, alias, box = s['a'], s['b'], 0, [], s, [1]
    note, coin, k = types.SimpleNamespace(value=2), coin_flip(), integers(3)
"""
FOOTER = "    return x + 2 * y + 3 * box[0] + 5 * note.value + count + sum(log)\n"


class Writer:
    def __init__(self, seed):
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
        return self.pick([*PLACES, "count", "integers(9)", "3"])

    def condition(self):
        simple = ["coin_flip()", "coin", "not coin", "k == 1", "0 < k < 2", f"{self.value()} % 2 == 0"]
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
                "count += 1",
                "log.append(x)",
                "coin = coin_flip()",
            ]
        )

    def block(self, depth, in_loop):
        count = self.pick([1, 2, 3] if depth == 2 else [1, 2])
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        kind = (
            self.pick(["simple", "simple", "simple", "if", "elif", "exit", "for", "try"])
            if depth
            else "simple"
        )
        exits = [f"raise ValueError({self.pick(range(9))})", "return x"] + ["break", "continue"] * in_loop
        headers = {
            "if": [f"if {self.condition()}:"],
            "elif": [f"if {self.condition()}:", f"elif {self.condition()}:", "else:"],
            "for": [f"for _ in range({self.pick(['2', 'k', 'integers(3)'])}):"],
            "try": ["try:", self.pick(["except ValueError:", "finally:"])],
        }
        if kind == "exit":
            return [f"if {self.condition()}:", f"    {self.pick(exits)}"]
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
        step, sample = define(Writer(seed).program(), has_source=has_source), {"a": seed % 7, "b": seed % 4}
        try:
            ak.Pipeline([step]).trace(sample)
        except ak.TraceError as error:
            assert "too many paths" in str(error), seed
            refused += 1
        except ak.DataError:
            eager = ak.Pipeline([step], mode="eager")
            assert all(isinstance(outcome(eager, sample, index), str) for index in range(12)), seed
        else:
            agree(step, sample, count=12)
    assert refused <= (1 if has_source else 3)
