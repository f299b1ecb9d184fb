import ast
import time
from concurrent.futures import ThreadPoolExecutor

from augkit.tracing import calls
from augkit.tracing.python.source import rewritten_code


def first(x):
    return x + 1


def second(x):
    return x + 2


def test_threads_parse_in_turns(monkeypatch):
    """CPython 3.11 raises a SystemError if a thread switch falls inside two parses at once."""
    inside, parse, most = [], ast.parse, []

    def slow_parse(*arguments, **options):
        inside.append(None)
        time.sleep(0.01)
        most.append(len(inside))
        inside.pop()
        return parse(*arguments, **options)

    monkeypatch.setattr(ast, "parse", slow_parse)
    with ThreadPoolExecutor(2) as pool:
        twins = pool.map(lambda one: rewritten_code(one.__code__, __file__, calls), [first, second])
        assert None not in list(twins)
    assert max(most) == 1
