"""Finds a function's source, makes sure that it is the code that runs, and compiles its rewritten twin."""

import __future__

import ast
import inspect
import linecache
import os
import pickle
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from augkit.tracing.python.rewrite import BLOCK, HOOKS, Function, rewrite

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_INSPECT_THEIR_FRAME = {"locals", "eval", "exec", "breakpoint", "_getframe", "currentframe"}
_FUNCTION = "_augkit_function_"

# CPython 3.11 counts a syntax tree's depth once for all threads, and fails if two of them build one at once.
_parsing = threading.RLock()


def _renew_lock() -> None:
    global _parsing
    _parsing = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class _File(NamedTuple):
    functions: dict[int, list[tuple[Function, str]]]  # by first line, each with the class that it is in
    imports: list[str]


@lru_cache(maxsize=4096)
def rewritten_code(
    code: CodeType, filename: str, hooks: ModuleType, change: Callable[[Function], Function] = rewrite
) -> CodeType | None:
    """Code with the same meaning and free variables that calls `hooks`, or None if that cannot be had.

    The file's name is an argument because code objects from different files can be equal.
    """
    if code.co_flags & _RESUMABLE or _INSPECT_THEIR_FRAME.intersection(code.co_names):
        return None
    try:
        with _parsing:
            file = _parse(text_of(filename))
            for function, class_name in file.functions.get(code.co_firstlineno, ()):
                # A call on an imported name compiles differently, unless a notebook compiled it alone.
                for imports in (file.imports, []):
                    if _fingerprint(_compile(function, class_name, imports, code)) == _fingerprint(code):
                        private = pickle.loads(pickle.dumps(function))  # much faster than deepcopy
                        twin = _compile(change(private), class_name, imports, code)
                        return _link(twin, code, hooks) if twin.co_freevars == code.co_freevars else None
    except (SyntaxError, ValueError):
        pass  # the file is no longer the one that was imported
    return None


def text_of(filename: str) -> str:
    """A file's source, or nothing if it has none."""
    if filename == "<string>" and "-c" in sys.orig_argv[:-1]:
        return sys.orig_argv[sys.orig_argv.index("-c") + 1]
    linecache.checkcache(filename)
    return "".join(linecache.getlines(filename))


@lru_cache(maxsize=64)
def _parse(source: str) -> _File:
    file = _File(defaultdict(list), [])
    todo: list[tuple[ast.AST, str, bool]] = [(ast.parse(source), "", True)]
    has_lambdas = "lambda" in source
    while todo:
        node, class_name, is_global = todo.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            file.functions[first].append((node, class_name))
        elif isinstance(node, ast.Import | ast.ImportFrom) and is_global:
            file.imports.extend((alias.asname or alias.name).partition(".")[0] for alias in node.names)
        inner = node.name if isinstance(node, ast.ClassDef) else class_name
        is_global = is_global and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        children = ast.iter_child_nodes(node)
        todo += [
            (child, inner, is_global) for child in children if has_lambdas or not isinstance(child, ast.expr)
        ]
    return file


def _compile(function: Function, class_name: str, imports: list[str], original: CodeType) -> CodeType:
    """Compile a function in surroundings that give each of its names the meaning that it had."""
    text = "".join(f"import {name}\n" for name in imports if name != "*")
    text += f"def _outer_({', '.join(original.co_freevars)}):\n"
    # Private names are mangled with the class's name, less its leading underscores.
    text += f" class ___{class_name}: pass" if class_name else " pass"
    module: Any = ast.parse(text)
    holder = module.body[-1].body[0] if class_name else module.body[-1]
    holder.body = [_bare(function)]
    flags = original.co_flags & __future__.annotations.compiler_flag
    code = compile(module, original.co_filename, "exec", flags, dont_inherit=True)
    for _ in range(3 if class_name else 2):
        code = next(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return code


def _bare(function: Function) -> ast.stmt:
    """Without decorators and defaults, which are not part of its code."""

    def plain(arg: ast.arg | None) -> Any:
        return arg and ast.copy_location(ast.arg(arg.arg), arg)

    old = function.args
    positional, named, keywords = (
        [*map(plain, args)] for args in (old.posonlyargs, old.args, old.kwonlyargs)
    )
    args = ast.arguments(
        positional, named, plain(old.vararg), keywords, [None] * len(keywords), plain(old.kwarg), []
    )
    if isinstance(function, ast.Lambda):
        return ast.copy_location(
            ast.Expr(ast.copy_location(ast.Lambda(args, function.body), function)), function
        )
    bare: Any = ast.parse(f"def {_FUNCTION}(): pass").body[0]
    bare.args, bare.body = args, function.body
    return ast.copy_location(bare, function)


def _fingerprint(code: CodeType) -> tuple[object, ...]:
    constants = [_fingerprint(c) if isinstance(c, CodeType) else (type(c), c) for c in code.co_consts]
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, arguments, constants


def _link(code: CodeType, original: CodeType, hooks: ModuleType) -> CodeType:
    """Put the hooks in place of their marker, and restore the names that tracebacks show."""
    constants = [
        _link(c, original, hooks)
        if isinstance(c, CodeType)
        else hooks
        if type(c) is str and c == HOOKS
        else c
        for c in code.co_consts
    ]
    if code.co_name in (BLOCK, _FUNCTION):
        name, qualified = original.co_name, original.co_qualname
    else:
        name, qualified = code.co_name, f"{original.co_qualname}.<locals>.{code.co_name}"
    return code.replace(co_consts=tuple(constants), co_name=name, co_qualname=qualified)
