"""Rewrites a function so that its calls, statements and loop bodies are regions.

Control flow is left as it is. The rewrite only tells the tracer where paths may join early:

    f(x)                     hooks.callee(f)(x)
    if a and b:              if hooks.test(lambda: a and b):
    y = statement            def block():
                                 nonlocal y
                                 y = statement
                             hooks.block(block, variables_that_nothing_reads_again)

It also shows the tracer what no method of a traced value is told:

    a is b                   hooks.identical(a, b)
    table[key]               hooks.indexed(table)[key]
    ~(a < b)                 ~hooks.invertible(a < b)
    case True:               case hooks.case_true:
    try: body                try:
                                 try: body
                                 except: hooks.leaving(); raise

In a block the variables are closure cells, which can be rolled back and joined. Inner functions are not
touched, since they may be custom operators; each is rewritten when it is called.
"""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

Function = ast.FunctionDef | ast.Lambda

HOOKS = "<augkit hooks>"  # a constant, swapped after compiling, so that the code needs no new variable
BLOCK = "_augkit_block_"

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_LOOPS = (ast.For, ast.While)
_IMMOVABLE = (ast.Return, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom, ast.Match, ast.AnnAssign)
_IMMOVABLE_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IDENTITY_HOOKS: dict[type, str] = {ast.Is: "identical", ast.IsNot: "not_identical"}
_MAY_FORK = (
    ast.Call,
    ast.Subscript,
    ast.If,
    ast.IfExp,
    ast.While,
    ast.Assert,
    ast.BoolOp,
    ast.Compare,
    ast.Not,
)


def rewrite(function: Function) -> Function:
    """Changes the tree in place."""
    _mark_inversions(function)
    if isinstance(function, ast.Lambda):
        function.body = _Expressions().visit(function.body)
    else:
        outliner = _Outliner(function.body)
        body = outliner.split([_Expressions().visit(statement) for statement in function.body], outliner.kept)
        # Blocks declare these nonlocal, so the function must still bind them.
        bindings = "".join(f"if 0: {name} = None\n" for name in sorted(outliner.moved - outliner.declared))
        function.body = [*_template(bindings, function), *body]
    return ast.fix_missing_locations(function)


def rewrite_inversions(function: Function) -> Function:
    """For eager mode: only `~`, and the calls through which it may be reached."""
    _mark_inversions(function)
    for call in [part for part in _walk(_body(function)) if isinstance(part, ast.Call)]:
        call.func = _hook("callee", call.func, call.func)
    return ast.fix_missing_locations(function)


def _body(function: Function) -> list[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else [*function.body]


def _mark_inversions(function: Function) -> None:
    """Those of a comparison, or of a variable that is assigned one."""
    parts = list(_walk(_body(function)))
    assignments = [p for p in parts if isinstance(p, ast.Assign) and isinstance(p.value, ast.Compare)]
    flags = {name for assignment in assignments for target in assignment.targets for name in _bound(target)}
    for part in parts:
        if isinstance(part, ast.UnaryOp) and isinstance(part.op, ast.Invert):
            operand = part.operand
            if isinstance(operand, ast.Compare) or (isinstance(operand, ast.Name) and operand.id in flags):
                part.operand = _hook("invertible", operand, operand)


def _hook(name: str, at: ast.AST, *args: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Attribute(ast.Constant(HOOKS), name, ast.Load()), [*args], []), at)


def _template(text: str, at: Any) -> list[Any]:
    module = ast.parse(text)
    for node in ast.walk(module):
        vars(node).update(lineno=at.lineno, end_lineno=at.lineno, col_offset=0, end_col_offset=0)
    return module.body


class _Expressions(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, _SCOPES):
            return node
        if isinstance(node, ast.AnnAssign) and node.value:  # a nonlocal name cannot be annotated
            node = ast.copy_location(ast.Assign([node.target], node.value), node)
        self.generic_visit(node)
        if isinstance(node, ast.Call):
            node.func = _hook("callee", node.func, node.func)
        elif isinstance(node, ast.If | ast.While | ast.IfExp | ast.Assert) and _is_compound(node.test):
            no_arguments = ast.arguments([], [], None, [], [], None, [])
            node.test = _hook("test", node.test, ast.Lambda(no_arguments, node.test))
        elif (
            isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) and _may_be_traced(node.slice)
        ):
            node.value = _hook("indexed", node.value, node.value)
        elif isinstance(node, ast.Compare):
            return _with_identity_hooks(node)
        elif isinstance(node, ast.MatchSingleton):
            pattern = ast.Attribute(ast.Constant(HOOKS), f"case_{node.value}".lower(), ast.Load())
            return ast.copy_location(ast.MatchValue(pattern), node)
        elif isinstance(node, ast.Try | ast.TryStar | ast.With):
            (watched,) = _template(f"try: pass\nexcept:\n {HOOKS!r}.leaving()\n raise", node)
            watched.body, node.body = node.body, [watched]
        return node


def _may_be_traced(key: ast.expr) -> bool:
    return any(isinstance(part, ast.Name) for part in ast.walk(key))


def _with_identity_hooks(chain: ast.Compare) -> ast.expr:
    """A chain is split into pairs, where it is harmless to evaluate its inner operands twice."""
    operands = [chain.left, *chain.comparators]
    can_split = all(isinstance(operand, ast.Name | ast.Constant) for operand in operands[1:-1])
    if not can_split or not any(type(op) in _IDENTITY_HOOKS for op in chain.ops):
        return chain
    pairs: list[ast.expr] = []
    for left, op, right in zip(operands, chain.ops, operands[1:], strict=False):
        hook = _IDENTITY_HOOKS.get(type(op))
        pairs.append(_hook(hook, chain, left, right) if hook else ast.Compare(left, [op], [right]))
    return ast.copy_location(ast.BoolOp(ast.And(), pairs), chain) if len(pairs) > 1 else pairs[0]


def _is_compound(test: ast.expr) -> bool:
    parts = list(_walk([test]))
    if any(isinstance(part, ast.NamedExpr) or _is_super(part) for part in parts):
        return False
    return any(isinstance(p, ast.BoolOp) or (isinstance(p, ast.Compare) and len(p.ops) > 1) for p in parts)


class _Outliner:
    """Moves statements into blocks. `live` is always the names that may be read after those statements."""

    def __init__(self, body: list[ast.stmt]) -> None:
        parts = list(_walk(body))
        self.globals = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
        self.declared = self.globals | {
            n for part in parts if isinstance(part, ast.Nonlocal) for n in part.names
        }
        # Inner functions may read a variable at any time.
        self.kept = self.declared | _names(
            part for part in parts if isinstance(part, (*_SCOPES, ast.GeneratorExp))
        )
        self.moved: set[str] = set()

    def split(self, statements: list[ast.stmt], live: set[str]) -> list[ast.stmt]:
        """Statements that are a region as a whole, with regions inside."""
        if len(statements) == 1:
            statement = statements[0]
            if isinstance(statement, (ast.If, *_LOOPS)):
                is_loop = isinstance(statement, _LOOPS)
                after_body = live | _reads(statements) if is_loop else live
                statement.body = self.outline(statement.body, after_body, is_loop_body=is_loop)
                statement.orelse = statement.orelse and self.outline(statement.orelse, live)
            return statements
        result: list[ast.stmt] = []
        read_later: set[str] = set()
        for statement in reversed(statements):
            after, read_later = live | read_later, _reads([statement], read_later)
            result[:0] = self.outline([statement], after)
        return result

    def outline(
        self, statements: list[ast.stmt], live: set[str], is_loop_body: bool = False
    ) -> list[ast.stmt]:
        parts = list(_walk(statements))
        if not any(isinstance(part, _MAY_FORK) for part in parts):
            return statements
        jumps = list(_jumps(statements))
        can_move = all(is_loop_body and isinstance(jump, ast.Continue) for jump in jumps)
        if not can_move or any(isinstance(p, _IMMOVABLE + _IMMOVABLE_SCOPES) or _is_super(p) for p in parts):
            return self.split(statements, live)
        if jumps:
            statements = [_ContinueAsReturn(jumps).visit(statement) for statement in statements]
        stored = _stored(parts)
        self.moved |= stored
        declarations = "".join(
            f" {'global' if n in self.globals else 'nonlocal'} {n}\n" for n in sorted(stored)
        )
        call = f"{HOOKS!r}.block({BLOCK}, {tuple(sorted(stored - live))})"
        definition, run = _template(f"def {BLOCK}():\n pass\n{declarations}{call}", statements[0])
        definition.body += self.split(statements, live)
        return [definition, run]


class _ContinueAsReturn(ast.NodeTransformer):
    def __init__(self, jumps: list[ast.AST]) -> None:
        self.jumps = jumps

    def visit_Continue(self, node: ast.Continue) -> ast.stmt:
        return ast.copy_location(ast.Return(None), node) if node in self.jumps else node


def _walk(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node, without entering inner functions and classes."""
    todo = list(roots)
    while todo:
        yield (node := todo.pop())
        if not isinstance(node, _SCOPES):
            todo += ast.iter_child_nodes(node)


def _jumps(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The `break` and `continue` statements that belong to a loop around these nodes."""
    for node in nodes:
        if isinstance(node, ast.Break | ast.Continue):
            yield node
        elif not isinstance(node, (ast.expr, *_SCOPES)):
            yield from _jumps(node.orelse if isinstance(node, _LOOPS) else ast.iter_child_nodes(node))


def _is_super(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == "super"


def _names(roots: Iterable[ast.AST], use: Any = ast.expr_context) -> set[str]:
    parts = (part for root in roots for part in ast.walk(root))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, use)}


def _stored(parts: list[ast.AST]) -> set[str]:
    private = {
        name for part in parts if isinstance(part, ast.comprehension) for name in ast.walk(part.target)
    }
    names = {
        p.id
        for p in parts
        if isinstance(p, ast.Name) and not isinstance(p.ctx, ast.Load) and p not in private
    }
    return names | {part.name for part in parts if isinstance(part, ast.ExceptHandler) and part.name}


def _bound(target: ast.expr) -> set[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return set().union(*map(_bound, target.elts))
    return {target.id} if isinstance(target, ast.Name) else set()


def _reads(statements: list[ast.stmt], later: Iterable[str] = ()) -> set[str]:
    """The names that statements, or the code after them, may read before they are assigned."""
    live = set(later)
    for statement in reversed(statements):
        if isinstance(statement, ast.Assign):
            live = live.difference(*map(_bound, statement.targets)) | _names([statement], ast.Load)
        elif isinstance(statement, ast.If | ast.While):
            live |= _names([statement.test]) | _reads(statement.body) | _reads(statement.orelse)
        elif isinstance(statement, ast.For):
            live |= _names([statement.iter, statement.target], ast.Load) | _reads(statement.orelse)
            live |= _reads(statement.body) - _bound(statement.target)
        else:
            live |= _names([statement])
    return live
