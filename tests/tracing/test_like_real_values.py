"""What a step asks about a traced value is answered as in eager mode, or refused."""

import enum
import logging
import numbers
import os
import re
import uuid

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from tests.tracing.modes import IMAGE, agree, body, outcome, trace
from tests.tracing.test_errors import both_ways, busy_thread  # noqa: F401


class Split(enum.Enum):
    TRAIN = 1
    TEST = 2


SAMPLE = {"a": 5, "k": 1, "x": 0.5, "flag": True, "small": np.uint8(3), "path": "cat.txt", "image": IMAGE}
NAMES = {"numbers": numbers, "os": os, "re": re, "Split": Split, "logger": logging.getLogger(__name__)}
NAMES |= {"Image": Image}
VALUES = [
    *(f"s[{key!r}]" for key in ("k", "x", "flag", "small", "image")),
    *("coin_flip()", "integers(3)", "uniform()", "s['image'].shape[0]", "s['image'].max()"),
    "(s['image'] > 9).any()",
]


def answers(question, **options):
    lines = (f"v = {value}\ns['answer {n}'] = {question}" for n, value in enumerate(VALUES))
    return body("\n".join(lines), **NAMES, **options)


@both_ways
@pytest.mark.parametrize(
    "question",
    [
        *(f"isinstance(v, {kind})" for kind in ("int", "bool", "float | list", "np.ndarray", "numbers.Real")),
        "isinstance(v, np.generic)",
        "np.isscalar(v)",
    ],
)
def test_classes(question, has_source):
    agree(answers(question, has_source=has_source), SAMPLE, count=2)


@pytest.mark.parametrize(
    "question",
    [
        *("v is None", "v is True", "False is not v", "v is v is not None"),
        *(f"hasattr(v, {name!r})" for name in ("shape", "__len__", "tolist", "node", "convert")),
        "getattr(v, 'ndim', -1)",
        "type(v) in (int, float, bool)",
    ],
)
def test_questions_that_need_the_source(question):
    agree(answers(question), SAMPLE, count=4)


def test_a_number_that_is_an_int_on_one_path():
    either = "v = (1 if coin_flip() else uniform()) + 1\n"
    agree(body(either + "s['a'] = isinstance(v, int | float)"), count=2)
    with pytest.raises(ak.TraceError, match="can differ from sample to sample"):
        trace(body(either + "s['a'] = isinstance(v, int)"))


@pytest.mark.parametrize(
    ("subject", "first", "second"),
    [
        ("coin_flip(), coin_flip()", "True, True", "(False, True) | (True, False)"),
        ("{'c': coin_flip(), 'k': integers(2)}", "{'c': False}", "{'k': 1}"),
        ("integers(2), coin_flip()", "(True, _) | (0, False)", "int(), True"),
        ("np.zeros(2), None, coin_flip(), integers(2)", "(None, *_) | (_, None, True, _)", "*_, 1"),
    ],
)
def test_match(subject, first, second):
    cases = (f"    case {pattern}: s['a'] = {n}" for n, pattern in enumerate([first, second, "_"]))
    assert {out["a"] for out in agree(body("\n".join([f"match {subject}:", *cases])))} == {0, 1, 2}


@pytest.mark.parametrize(
    ("text", "yes", "no"),
    [
        ("s['a'] = 1 if s['k'] is None else 0", None, "cat"),
        ("s['a'] = 0 if s['k'] is not None else 1", None, {"size": 3}),
        ("s['a'] = 1 if isinstance(s['k'], str) else 0", "cat", None),
        ("s['a'] = 1 if isinstance(s['k'], (Split, dict | None)) else 0", Split.TEST, "cat"),
        ("match s['k']:\n    case None: s['a'] = 1\n    case _: s['a'] = 0", None, 7),
    ],
)
def test_identity_is_decided_for_each_sample(text, yes, no):
    pipeline = ak.Pipeline([body(text, **NAMES)], fields={"k": ak.Value()})
    assert [pipeline({"a": 5, "k": k})["a"] for k in (yes, no, yes)] == [1, 0, 1]


def test_the_path_for_another_class_need_not_be_traceable():
    step = body("if isinstance(s['k'], dict): s['a'] = len(s['k'].keys())")
    pipeline = ak.Pipeline([step], fields={"k": ak.Value()})
    assert pipeline({"a": 5, "k": "cat"})["a"] == 5
    with pytest.raises(ak.DataError, match="another class than str"):
        pipeline({"a": 5, "k": {}})


def test_a_question_about_a_class_can_be_saved(tmp_path):
    pipeline = ak.Pipeline([body("s['a'] = isinstance(s['k'], str | bytes)")])
    pipeline.save(tmp_path / "saved.json", example={"k": "cat"})
    assert [ak.load(tmp_path / "saved.json")({"k": k})["a"] for k in ("cat", None)] == [True, False]


def test_the_path_for_none_need_not_be_traceable_until_a_value_is_none():
    pipeline = ak.Pipeline([body("if s['k'] is not None: s['new'] = 1")])
    assert pipeline({"k": "cat"})["new"] == 1
    with pytest.raises(ak.DataError, match="this value is None"):
        pipeline({"k": None})


@both_ways
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("'cat' in str(s['path'])", "no text yet.*custom_op"),
        ("str(s['k']) == '1'", "no text yet"),
        ("'%s' % s['k'] == '1'", "no text yet"),
        ("f'{s[\"k\"]!r}' == '1'", "no text yet"),
        ("str([s['k']])", "no text yet"),
        ("print(1); re.search('cat', str(s['path']))", "no text yet"),
        ("np.where(str(s['k']), print, 1)", "no text yet"),
        ("np.isscalar(s['path'])", "can differ"),
        ("hasattr(s['path'], 'endswith')", "custom_op"),
        ("s['path'].endswith('txt')", "custom_op"),
        ("getattr(s['image'], 'strides', None)", r"no \.strides"),
        ("os.path.basename(s['path'])", "(?s:.)*custom_op"),
        ("Image.fromarray(s['image'])", "(?s:.)*custom_op"),
        ("~s['flag']", "not x"),
        ("~coin_flip()", "not x"),
        ("if ~(s['k'] < 2): pass", "not x"),
    ],
)
def test_refused(text, message, has_source):
    with pytest.raises(ak.TraceError, match=rf"<cell \d+>:2: .*{message}"):
        trace(body(text, has_source=has_source, **NAMES), SAMPLE)


@pytest.mark.parametrize("other", ["Split.TEST", "True"])
def test_an_object_cannot_be_identified(other):
    with pytest.raises(ak.TraceError, match=r"custom_op|== True"):
        trace(body(f"s['path'] is {other}", **NAMES), SAMPLE)


def test_the_remedies_work():
    @ak.custom_op(returns=ak.Value(dtype="bool", shape=()))
    def is_cat(path):
        return isinstance(path, str) and "cat" in str(path)

    text = "if is_cat(s['path']): s['a'] += 1\nif s['path'] == 'dog': s['a'] += 2\ns['flag'] = not s['flag']"
    outs = [
        outcome(ak.Pipeline([body(text, is_cat=is_cat)]), SAMPLE | {"path": p}, 0) for p in ("cats", "dog")
    ]
    assert [(out["a"], out["flag"]) for out in outs] == [(6, False), (7, False)]


@both_ways
def test_text_may_be_shown(has_source, capsys, caplog):
    text = (
        "print('k is ' + str(s['k']), f'{s[\"k\"]}', [repr(s[key]) for key in 'k'])\n"
        "logger.warning('%s', s['path'])\nlogger.warning('%s' % s['path'])"
    )
    trace(body(text, has_source=has_source, **NAMES), SAMPLE)
    assert capsys.readouterr().out.count("<traced") == 3
    assert caplog.text.count("<traced") == 2


def test_str_in_a_message_gives_the_samples_value():
    step = body("if coin_flip(): raise ValueError('a is ' + str(s['a']))")
    assert "ValueError: a is 5" in agree(step, count=8)


SWALLOWING = [
    "try: {}\nexcept Exception: pass",
    "try: {}\nexcept: raise ValueError('bad sample')",
    "with contextlib.suppress(Exception): {}",
    "try: {}\nfinally: return s",
]


@both_ways
@pytest.mark.parametrize("form", SWALLOWING)
@pytest.mark.parametrize("line", ["int(uniform())", "np.asarray(s['image'])", "s['path'] + 'x'"])
def test_a_refusal_cannot_be_swallowed(line, form, has_source):
    with pytest.raises(ak.TraceError, match=r"<cell \d+>:2: .*(too many possible|custom_op)"):
        trace(body(form.format(line), has_source=has_source), SAMPLE)


@pytest.mark.parametrize("form", SWALLOWING)
@pytest.mark.parametrize("line", ["np.random.rand()", "os.path.basename(s['path'])"])
def test_nor_can_one_that_no_traced_value_raises(line, form):
    with pytest.raises(ak.TraceError, match=r"(?s)<cell \d+>:2: .*custom_op"):
        trace(body(form.format(line), **NAMES), SAMPLE)


@both_ways
@pytest.mark.parametrize(
    "text",
    [
        "try: s['a'] = int(s['a'] * 1.5)\nexcept ak.TraceError: s['a'] = math.trunc(s['a'] * 1.5)",
        "try: s['a'] = len(s['a'])\nexcept Exception: s['a'] = 7",
        "try: s['a'] = s['missing']\nexcept Exception: s['a'] = 7",
        "try: s['a'] = s['a'].width\nexcept AttributeError: s['a'] = 7",
    ],
)
def test_other_errors_may_be_caught(text, has_source):
    assert agree(body(text, has_source=has_source), count=1)[0]["a"] == 7


@pytest.mark.parametrize("form", ["{}", SWALLOWING[0]])
def test_opencv_is_sent_to_a_custom_op(form):
    cv2 = pytest.importorskip("cv2")
    with pytest.raises(ak.TraceError, match=r"(?s)<cell \d+>:2: .*ak.custom_op"):
        trace(body(form.format("s['image'] = cv2.flip(s['image'], 1)"), cv2=cv2), SAMPLE)


@both_ways
@pytest.mark.usefixtures("busy_thread")
@pytest.mark.parametrize(
    "draw",
    [
        "torch.rand(1)",
        "torch.empty(1).uniform_()",
        "torch.randint(2, (1,), generator=torch.Generator())",
        "torch.distributions.Beta(1.0, 1.0).sample()",
    ],
)
def test_a_draw_from_torch(draw, has_source):
    torch = pytest.importorskip("torch")
    with pytest.raises(ak.TraceError, match=r"<cell \d+>:2: .*same value.*ak.random"):
        trace(body(f"if {draw} < 0.5: s['a'] += 1", has_source=has_source, torch=torch))
    agree(body("s['a'] += torch.ones(2).sum().item()", has_source=has_source, torch=torch), count=1)


@pytest.mark.parametrize("draw", ["os.urandom(1)", "uuid.uuid4()"])
def test_a_draw_from_the_system(draw):
    with pytest.raises(ak.TraceError, match="same value"):
        trace(body(draw, os=os, uuid=uuid))
