"""Plain Python on traced values must mean what it does on real ones."""

import functools

import numpy as np
import pytest

import augkit as ak
from tests.tracing.modes import IMAGE, NUMBERS, agree, body, chain, coin_flip, define, mark, marks, maybe

both_ways = pytest.mark.parametrize("has_source", [True, False], ids=["source", "no source"])

PROGRAMS = {
    "assignment in a loop": "if coin_flip():\n    for key in s: s[key] += 1",
    "a list": "t = [1, s['a']]\nif coin_flip(): t[0] = s['b']\ns['a'] = t[0] + t[1]",
    "a dict with a hole, in its own loop": "d = {'x': 0, 'y': 1, 'z': 2, 'w': 3}\ndel d['x']\nfor key in d:\n"
    "    if coin_flip(): d[key] += s['a']\ns['a'] = d['y'] + 10 * d['z'] + 100 * d['w']",
    "a deque in its own loop": "q = collections.deque([1, 2])\nfor t in q:\n"
    "    if coin_flip(): q[1] = s['a']\n    s = mark(s, t)",
    "an alias": "t = s\nif coin_flip(): t['a'] += 1",
    "append": "t = []\nif coin_flip(): t.append(1)\ns['a'] += len(t)",
    "elif": "if coin_flip():\n    if coin_flip(): s['a'] = 1\nelif coin_flip(): s['a'] = 2\nelse: s['b'] = 3",
    "one coin twice": "c = coin_flip()\nif c: t = s['a'] + 1\ns['b'] += 1\nif c: s['b'] = t",
    "early return": "if coin_flip(): return {'b': s['a'], 'a': s['b']}\ns['a'] += 1",
    "break, continue": "for t in (1, 2, 3):\n    if coin_flip(): break\n    if coin_flip(): continue\n"
    "    s = mark(s, t)",
    "for else": "for t in (1, 2):\n    if coin_flip(): break\nelse:\n    t = 7\ns['a'] += t",
    "and, or, not": "if coin_flip() and not coin_flip() or 1 < integers(5) < 4: s['a'] += 1",
    "or as a value": "s['a'] = integers(2) or s['b']",
    "conditional expression": "s['a'] = s['b'] if coin_flip() else 9",
    "min, max": "s['a'] = max(integers(4), min(2, integers(4))) + min([uniform(), 0.5])",
    "sorted": "s['a'], s['b'] = sorted([uniform(), uniform()])",
    "try": "try:\n    s = maybe_raise(s, 1)\nexcept ValueError as e:\n    s['b'] += len(str(e))\nfinally:\n"
    "    s['a'] *= 2",
    "with": "with contextlib.suppress(ValueError):\n    s = maybe_raise(s, 1)\n    s['b'] += 1",
    "nonlocal": "n = 0\ndef bump():\n    nonlocal n\n    if coin_flip(): n += 1\nbump(); bump()\n"
    "s['a'] += len('x' * n)",
    "global": "global G\nG = 1\nif coin_flip(): G = s['b']\ns['a'] += G",
    "None or text": "mode = 'x' if coin_flip() else None\ns['a'] += {'x': 1, None: 2}[mode]",
    "text in the sample": "s['tag'] = 'heads' if coin_flip() else 'tails'",
    "which list": "a, b = [1], [2]\nt = a if coin_flip() else b\nt[0] = 5\ns['a'] += a[0] + 10 * b[0]",
    "an iterator": "it = iter((1, 2, 3))\nif coin_flip(): next(it)\ns['a'] += next(it)",
    "a generator": "def some():\n    for t in (1, 2):\n        if coin_flip(): yield t\n"
    "s['a'] += sum(some())",
    "a deque": "q = collections.deque([1])\nif coin_flip(): q.append(2)\ns['a'] += q[-1]",
    "a set": "seen = {1}\nif coin_flip(): seen.add(2)\ns['a'] += len(seen)",
    "an array": "m = np.eye(2)\nif coin_flip(): m[0, 1] = 5\ns['a'] += int(m.sum())",
    "a namespace": "n = types.SimpleNamespace(x=1)\nif coin_flip(): n.x = s['b']\ns['a'] += n.x",
    "a comprehension": "s['a'] += sum([t for t in (1, 2, 4) if coin_flip()])",
    "a comprehension's variable": "t = [mark + 1 for mark in (1, 2)]\nif coin_flip(): s = mark(s, t[0])",
    "walrus": "if (k := integers(3)) > 0 and k < 2: s['a'] += k",
    "annotation": "t: int = 1\nif coin_flip():\n    t: int = 2\ns['a'] += t",
    "del": "t = 1\nif coin_flip():\n    del t\n    t = 2\ns['a'] += t",
    "match": "match integers(3):\n    case 0: s['a'] = 0\n    case 1 | 2 as k: s['b'] += k",
    "a bounded index": "k = integers(5)\nif k < 2: s = marks(2)[k](s)",
    "bounds through and": "k = integers(5)\nif coin_flip() and k < 2: s = marks(2)[k](s)",
    "bounds through &": "k = integers(5)\nif (k < 2) & coin_flip(): s = marks(2)[k](s)",
    "bounds after raise": "k = integers(5)\nif k > 1: raise ValueError('k')\ns = marks(2)[k](s)",
    "a sum of draws": "j, k = integers(2), integers(2)\nif j == 0: s = marks(2)[j + k](s)",
    "a remainder": "s = marks(3)[(s['a'] + integers(10**6)) % 3](s)",
    "a bool as index": "s = marks(2)[uniform() < 0.5](s)",
    "a permutation": "left = [0, 1, 2]\nfor k in permutation(3):\n    left.remove(int(k))\n"
    "    s = mark(s, k)",
    "weighted choice": "s = ak.random.choice(marks(3), weights=[1, 2, 3])(s)",
    "int and float": "k = ak.random.choice([1, 4, 9])\ns['a'] += {1: 0, 4: 1, 9: 2}[int(k)] + math.sqrt(k)",
    "while": "k, n = integers(4), 0\nwhile n < k:\n    n += 1\n    s = mark(s, n)",
    "range": "for t in range(integers(4)): s = mark(s, t)",
    "draws after uneven draws": "if coin_flip(): s['a'] = integers(99)\ns['b'] = integers(99)",
    "rounding": "u = uniform(-9, 9)\ns['a'] = math.floor(u) + 20 * math.ceil(u) + 400 * round(u) + abs(u)",
    "NumPy on the left": "s['a'] = np.int64(3) * integers(9) + np.maximum(uniform(), 0.5) + np.sqrt(s['b'])",
    "assert": "assert integers(4) != 0",
    "values in a message": "k = integers(9)\nif k > 5: raise ValueError(f'k={k} is over {s[\"a\"]}')",
    "cond": "s = ak.cond(coin_flip(), *marks(2, maybe), s)\ns['b'] += integers(99)",
    "cond on numbers": "s['a'] = ak.cond(coin_flip(), lambda: 1, lambda: 2)",
    "switch": "s = ak.switch(integers(3), marks(3, maybe), s)",
    "switch out of range": "s = ak.switch(integers(-1, 4), marks(3), s)",
    "switch without bounds": "s = ak.switch(round(uniform(-1, 3)), marks(3), s)",
}


@both_ways
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, has_source):
    outcomes = agree(body(PROGRAMS[name], has_source=has_source), count=24)
    assert len(set(map(repr, outcomes))) > 1


CLASSES = """
class Base:
    def apply(self, s):
        return mark(s, 1) if coin_flip() else s

class Attribute(Base):
    def __call__(self, s):
        self.__tag = 1
        if coin_flip():
            self.__tag = 2
        return mark(super().apply(s), self.__tag)

class Slots:
    __slots__ = ("tag",)
    def __call__(self, s):
        self.tag = 1
        if coin_flip():
            self.tag = 2
        return mark(s, self.tag)

class OnTheClass:
    def __call__(self, s):
        OnTheClass.tag = 1
        if not coin_flip():
            OnTheClass.tag = 2
        return mark(s, self.tag)

@dataclasses.dataclass(frozen=True)
class Pair:
    x: object

def records(s):
    pair = Pair(s['a']) if coin_flip() else Pair(s['b'])
    return mark(s, pair.x)

step = {"attribute": Attribute(), "slots": Slots(), "class": OnTheClass(), "records": records}
"""


@both_ways
@pytest.mark.parametrize("name", ["attribute", "slots", "class", "records"])
def test_objects(name, has_source):
    outcomes = agree(define(CLASSES, has_source=has_source, __name__="__main__")[name], count=24)
    assert len(set(map(repr, outcomes))) > 1


def test_the_same_step_twice_draws_twice():
    step = body("if coin_flip(): s['a'] += 1")
    outcomes = agree({"first": step, "second": chain([step, step])}, count=60)
    assert {result["a"] for result in outcomes} == {5, 6, 7, 8}


def test_draws_do_not_depend_on_other_steps():
    last = body("s['c'] = integers(10**6)")
    alone, after = agree({"last": last}), agree({"first": chain(marks(3, maybe)), "last": last})
    assert [result["c"] for result in alone] == [result["c"] for result in after]


def test_an_arm_of_cond_does_not_shift_later_draws():
    draws_in_arm = body("s = ak.cond(coin_flip(), *marks(2, maybe), s)\ns['c'] = integers(10**6)")
    draws_nothing = body("s = ak.cond(coin_flip(), *marks(2), s)\ns['c'] = integers(10**6)")
    assert [result["c"] for result in agree(draws_in_arm)] == [result["c"] for result in agree(draws_nothing)]


def test_cond_and_switch_work_outside_a_pipeline():
    assert ak.cond(0, *marks(2), NUMBERS) == ak.switch(1, marks(2), NUMBERS) == mark(NUMBERS, 2)
    with pytest.raises(ak.DataError, match="index -1"):
        ak.switch(-1, marks(2), NUMBERS)


def test_raise_fails_only_the_samples_that_take_it():
    coins = [result["c"] for result in agree(body("s['c'] = coin_flip()"))]
    outcomes = agree(body("if coin_flip(): raise KeyError"))
    assert outcomes == ["KeyError" if coin else NUMBERS for coin in coins]


def test_a_branch_that_changes_the_size():
    step = body(
        "if coin_flip(): s = ak.ops.crop(s, top=1, left=2, size=(4, 5))\ns['w'] = s['image'].shape[1]"
    )
    for result in agree(step, {"image": IMAGE}, count=8):
        assert result["image"] == {5: IMAGE[1:5, 2:7], 16: IMAGE}[result["w"]].tolist()


@pytest.mark.parametrize(("image", "is_bright"), [(IMAGE, True), (IMAGE // 4, False)])
def test_a_branch_on_pixels(image, is_bright):
    step = body("if s['image'].mean() > 100: s = ak.ops.flip(s, horizontal=True)")
    (result,) = agree(step, {"image": image}, count=1)
    assert result["image"] == (image[:, ::-1] if is_bright else image).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "if coin_flip(): s['label'] = 7",
        "if coin_flip(): s['label'] = s['label'] + 1",
        "if coin_flip(): s['boxes'] = s['boxes'] / 2",
        "if coin_flip(): s['image'] = np.zeros((12, 16, 3), np.uint8); s['boxes'] = s['boxes'] * 1",
        "s['label'] = ak.switch(s['label'] - integers(2), [lambda: 0, lambda: 1, lambda: 2, lambda: 9])",
        "offset = np.array([1, 2, 3]) if coin_flip() else np.zeros(3, int) + s['label']\n"
        "x, y, z = offset\ns['label'] = x + y * z",
    ],
)
def test_plain_values_join_with_fields(text):
    sample = {"image": IMAGE, "label": 3, "boxes": np.float32([[2, 2, 10, 10]])}
    assert len(set(map(repr, agree(body(text), sample, count=8)))) == 2


def test_a_custom_operator_runs_only_for_its_branch():
    calls = []
    double = ak.custom_op(lambda a: calls.append(a) or 2 * a)
    pipeline = ak.Pipeline([lambda s: {**s, "a": double(s["a"])} if coin_flip() else s], seed=0)
    batch = pipeline.batch([{"a": a} for a in range(1, 31)], indices=range(30))
    assert 0 < len(calls) < 30
    assert calls == [a for a, result in enumerate(batch["a"], 1) if result == 2 * a]


def test_a_step_that_a_library_wrapped():
    agree(functools.singledispatch(functools.partial(maybe, tag=1)))


def test_code_that_was_edited_after_its_import_is_not_run(tmp_path):
    path = tmp_path / "steps.py"
    path.write_text("def step(s):\n    if coin_flip():\n        s['a'] += 1\n    return s\n")
    scope = {"coin_flip": coin_flip}
    exec(compile(path.read_text(), str(path), "exec"), scope)
    path.write_text(path.read_text().replace("+=", "-="))
    assert {result["a"] for result in agree(scope["step"])} == {5, 6}


def test_a_batch_draw_may_follow_a_branch_on_a_batch_draw():
    step = body("if coin_flip(per='batch'): s['a'] = uniform(per='batch')\ns['b'] = uniform(per='batch')")
    batch = ak.Pipeline([step], seed=0).batch([NUMBERS] * 4, indices=range(4))
    assert len(np.unique(batch["b"])) == 1
