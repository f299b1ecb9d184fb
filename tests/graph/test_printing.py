import textwrap

import augkit as ak
from augkit import augmentations as A
from augkit.graph.builtins.control import input_p, select_p
from augkit.graph.builtins.numbers import add_p, less_p, negative_p
from augkit.graph.graph import Graph
from augkit.graph.printing.text import Line, graph_lines
from augkit.graph.table import NodeTable
from augkit.graph.types import INT, Type
from tests.tracing.modes import IMAGE, body, trace


def test_branches_are_indented_under_their_step():
    step = body(
        "if coin_flip(0.3):\n"
        "    s = ak.ops.transpose(s)\n"
        "elif s['image'].shape[1] > 500:\n"
        "    s = ak.ops.flip(s, horizontal=True)"
    )
    graph = trace(step, {"image": IMAGE, "mask": IMAGE[..., 0]})
    assert str(graph) == textwrap.dedent("""\
        image = input('image')  # Image uint8[?,?,3]
        mask = input('mask')  # Mask uint8[?,?]

        # step
        if coin_flip(0.3):
            image1 = transpose(image)
            mask1 = transpose(mask)
        else:
            if 500 < image.shape[1]:
                image1 = flip(image, horizontal=True, vertical=False)
                mask1 = flip(mask, horizontal=True, vertical=False)
            else:
                image1, mask1 = image, mask

        output('image', image1)  # Image uint8[?,?,3]
        output('mask', mask1)  # Mask uint8[?,?]""")
    assert Line(1, "step", "image1 = transpose(image)") in graph_lines(graph)


def test_a_switch_a_shared_draw_an_operator_and_a_failure():
    step = body(
        "u = uniform()\n"
        "if u < 0.1: raise ValueError('unlucky')\n"
        "s = ak.switch(integers(2), [lambda s: shift(s, u * 2), lambda s: s], s)",
        shift=ak.custom_op(lambda image, by: image),
    )
    assert [(line.depth, line.text) for line in graph_lines(trace(step, IMAGE)) if line.step] == [
        (0, "n1 = uniform(0, 1)"),
        (0, "if n1 < 0.1:"),
        (1, "fail('ValueError: unlucky')"),
        (0, "match integers(0, 2):"),
        (0, "case 0:"),
        (1, "image1 = <lambda>(image, n1 * 2)"),
        (0, "case 1:"),
        (1, "image1 = image"),
    ]


def test_one_coin_tested_twice_makes_two_branches():
    flip = "s = ak.ops.flip(s, vertical=True)"
    text = str(trace(body(f"c = coin_flip()\nif c: {flip}\ns = ak.ops.transpose(s)\nif c: {flip}"), IMAGE))
    assert text.index("if n1:") < text.index("transpose") < text.rindex("if n1:")


def test_the_tries_of_a_random_crop_take_one_line():
    lines = [line.text for line in graph_lines(trace(A.random_resized_crop(size=8), IMAGE)) if line.step]
    assert len(lines) == 3
    assert lines[0].endswith("on 22 draws")


def test_deep_graphs_print_in_linear_space():
    table = NodeTable()
    value = start = table.make(input_p, key="x", type=Type("float32", (None,)))
    count = number = table.make(input_p, key="count", type=INT)
    for level in range(2000):
        number = table.make(add_p, number, count)
        test = table.make(less_p, count, table.constant(level))
        value = table.make(select_p, test, table.make(negative_p, value), start, keys=(True, False))
    graph = Graph({"x": start, "count": count}, {"x": value, "number": number}, table.constant(True))
    assert max(line.depth for line in graph_lines(graph)) == 2000
    assert len(str(graph)) < 2000 * 400
