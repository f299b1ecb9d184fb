"""Graph mode: the context that records nodes, and knows the path that the step is on."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from augkit.errors import DataError, TraceError
from augkit.fields.forms import Key, items_of
from augkit.graph.builtins.control import const_p, epoch_p, fail_p, input_p, require_p, select_p, then_p
from augkit.graph.builtins.draws import DRAWS, scramble_p
from augkit.graph.builtins.numbers import add_p, equal_p, truth_p
from augkit.graph.nodes import Node, Origin, reachable
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.graph.types import BOOL, Type
from augkit.tracing import paths
from augkit.tracing.bounds import Bounds, Facts
from augkit.tracing.calls import with_regions
from augkit.tracing.context import OUT_OF_RANGE, Context, StepFunction, own_arrays, own_copy, plain_choice
from augkit.tracing.paths import Fork, Lift, State, TooManyPaths, Writes
from augkit.tracing.python.failures import (
    describe,
    error_at,
    is_refusal,
    may_be_swallowed,
    note_origin,
    origin_of,
)
from augkit.tracing.python.frozen_draws import refuse_frozen_draws
from augkit.tracing.python.places import Owner, current_line
from augkit.tracing.python.reach import take_snapshot
from augkit.tracing.python.rollback import Snapshot
from augkit.tracing.python.settings import Settings
from augkit.tracing.regions import Region
from augkit.tracing.scopes import check_scope
from augkit.tracing.traced import REPR_PREFIX, Traced
from augkit.tracing.writes import AMBIGUOUS, after_write, latest

_PLACEHOLDER = re.compile(re.escape(REPR_PREFIX) + r"%(\d+)>")
_IS_NO_TEXT = (
    "this value is None or of another class than str, and the step's path for it cannot be traced beside its "
    "path for text. Give both paths the same fields and dtypes, or handle the value in an ak.custom_op"
)


class TraceContext(Context):
    """One trace. It owns all of its nodes, so traces share nothing. `settings` learns what the steps read."""

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.called: set[FunctionType] = set()  # the user's functions that this step has run
        self.table = NodeTable()
        self.origins: dict[Node, Origin] = {}
        self.bounds = Bounds()
        self.facts: Facts = {}
        self.checks: tuple[Node, ...] = ()
        self.writes: Writes = {}
        self.joined_arrays: list[Traced] = []
        self.forks: list[Fork] | None = None  # those of the innermost region's current run
        self.fork_by_node: dict[Node, Fork] = {}
        self.reruns = 0
        self.numbers_differed = False  # whether plain numbers have kept paths apart in this step
        self._least_lift = Lift.NOTHING
        self._step_snapshot = Snapshot()
        self._in_messages: dict[int, Node] = {}
        self._refusals: list[BaseException] = []  # those of this step that an `except` may have swallowed
        self._forks_on_objects = True
        self._asked_about_objects = False

    # Making nodes

    def input(self, key: Key, type: Type) -> Traced:
        return Traced(self.table.make(input_p, key=key, type=type), self, {}, Origin("(input)"))

    def record(self, op: Primitive, /, *args: Any, **attrs: Any) -> Any:
        """Apply an op. A pure function of plain numbers gives a plain number."""
        fold = op.fold
        if fold and all(isinstance(arg, bool | int | float | np.bool_ | np.number) for arg in args):
            return fold(*(arg.item() if isinstance(arg, np.generic) else arg for arg in args), **attrs)
        origin = self.origin()
        try:
            node = self.make(op, origin, *map(self.node_of, args), **attrs)
        except TraceError as error:
            self.note_refusal(error)
            raise
        return Traced(node, self, self.facts, origin)

    def node_of(self, value: Any) -> Node:
        if isinstance(value, Traced):
            if (contents := latest(value, self.writes)) is None:
                value.refuse(AMBIGUOUS)
            check_scope(contents, self, self.facts)
            return contents.node
        return self.constant(value)

    def write(self, target: Traced, contents: Traced) -> None:
        self.writes = after_write(self.writes, target, contents, self.joined_arrays)

    def handle(self, node: Node) -> Traced:
        origin = self.origin()
        self.origins.setdefault(node, origin)
        return Traced(node, self, self.facts, origin)

    def constant(self, value: Any, origin: Origin | None = None) -> Node:
        if isinstance(value, str) and REPR_PREFIX in value:
            raise TraceError(f"{value!r} was made with str() of a traced value; make text in an ak.custom_op")
        if isinstance(value, Sequence) and not isinstance(value, str | bytes):
            value = np.array(value)
        node = self.table.constant(value)
        if node not in self.origins:
            self.origins[node] = origin or self.origin()
        return node

    def make(self, op: Primitive, origin: Origin, /, *args: Node, **attrs: Any) -> Node:
        node = self.table.make(op, *args, **attrs)
        self.origins.setdefault(node, origin)
        return node

    def select(self, on: Node, arms: Mapping[Any, Node], origin: Origin) -> Node:
        if len(set(arms.values())) == 1:
            return next(iter(arms.values()))
        if on.type == BOOL and all(arm is self.table.constant(key) for key, arm in arms.items()):
            return on
        return self.make(select_p, origin, on, *arms.values(), keys=tuple(arms))

    def as_number(self, scalar: Node, origin: Origin) -> Node:
        """The plain number in a label, a count or any other scalar."""
        if scalar.type.is_number:
            return scalar
        if scalar.type.dtype == "bool":
            return self.make(truth_p, origin, scalar)
        return self.make(add_p, origin, scalar, self.constant(0, origin))

    def origin(self) -> Origin:
        return Origin(self.step, self.augmentation, *current_line())

    # Checks

    @property
    def check(self) -> Node:
        """The node that runs all checks of the current path."""
        return self.in_order(self.checks, Origin(self.step))

    def add_check(self, value: Any) -> None:
        if isinstance(value, Traced) and (node := self.node_of(value)) not in self.checks:
            self.checks += (node,)

    def in_order(self, checks: Sequence[Node], origin: Origin) -> Node:
        if len(checks) == 1 and checks[0].type == BOOL:
            return checks[0]
        return self.make(then_p, origin, *checks) if checks else self.constant(True, origin)

    def placeholder(self, value: Traced) -> str:
        """Text for an error's message, which `failure` replaces with each sample's own value."""
        if not value.type.is_scalar:
            return repr(value)
        self._in_messages[value.node.id] = self.node_of(value)
        return f"{REPR_PREFIX}%{value.node.id}>"

    def note_refusal(self, error: BaseException) -> None:
        """Have the step fail with this error even if it catches it, as eager mode would not raise it."""
        if is_refusal(error) and may_be_swallowed():
            if error.__traceback__ is None:
                note_origin(error, self.origin())
            self._refusals.append(error)

    def about_object(self, answer: Traced, *, for_text: bool) -> Any:
        """The answer to what kind of object a value is. Where that cannot fork, it must be that for text."""
        self._asked_about_objects = True
        if self._forks_on_objects:
            return answer
        self.add_check(self.record(require_p, self.record(equal_p, answer, for_text), message=_IS_NO_TEXT))
        return for_text

    def failure(self, error: Exception) -> Node:
        message = describe(error)
        values = [self._in_messages[int(number)] for number in _PLACEHOLDER.findall(message)]
        if values:
            message = _PLACEHOLDER.sub("{}", message.replace("{", "{{").replace("}", "}}"))
        return self.make(fail_p, origin_of(error, self.step, self.augmentation), *values, message=message)

    # Draws

    def next_counter(self, per: str) -> Any:
        counter = super().next_counter(per)
        if not isinstance(counter, Node):
            return counter
        if per == "batch" and any(map(_varies_by_sample, reachable([counter]))):
            raise TraceError(
                'this draw has per="batch", but follows a per-sample branch that also draws per batch, so '
                "the samples would not agree on it. Draw before that branch, or draw its condition with "
                'per="batch" too.'
            )
        return self.handle(counter)

    def _following(self, counter: Any) -> Any:
        if isinstance(counter, Node):
            return self.make(add_p, self.origin(), counter, self.constant(1))
        return counter + 1

    def _nested(self, counter: Any) -> Any:
        if isinstance(counter, Node):
            return self.make(scramble_p, self.origin(), counter)
        return super()._nested(counter)

    # Forks and regions

    @property
    def state(self) -> State:
        return State(self.counters, self.checks, self.facts, self.writes)

    @state.setter
    def state(self, state: State) -> None:
        self.counters, self.checks, self.facts, self.writes = state

    def decide(self, value: Traced, purpose: str) -> Any:
        """Take the first value that is still possible, and leave the others to reruns of the region."""
        on = self.node_of(value)
        values = self.bounds.values(on, self.facts)
        if values is None or len(values) > paths.MAX_PATHS:
            value.refuse(f"this traced {on.type} has too many possible values for {purpose}.")
        if len(values) == 1:
            return values[0]
        if on.type.dtype == "float64":  # a select's keys are whole numbers
            return next((v for v in values[:-1] if value == v), values[-1])
        options = self.bounds.options(on, values, self.facts)
        first = next(iter(options))
        if len(options) > 1:
            if self.forks is None:
                raise TraceError("a branch on a traced value must be inside a step")
            fork = self.fork_by_node[on] = Fork(self.state, on, self.origin(), options)
            self.forks.append(fork)
            if len(self.forks) > paths.MAX_PATHS:
                raise TooManyPaths(fork.origin)
            self.facts = options[first]
        return first

    def choose(self, index: Any, count: int) -> int:
        if not isinstance(index, Traced):
            return plain_choice(index, count)
        if index.dtype.kind not in "biu" or index.ndim:
            raise TraceError(f"switch needs one whole number as its index, not {index.type}")
        on = self.as_number(self.node_of(index), self.origin())
        index = self.handle(on)
        values = self.bounds.values(on, self.facts)
        if values is None or not all(0 <= value < count for value in values):
            facts = self.bounds.assume(on, range(count), self.facts)
            if facts is None:
                raise DataError(OUT_OF_RANGE.format(" or ".join(map(str, values or ())), count - 1))
            message = OUT_OF_RANGE.format("{}", count - 1)
            self.add_check(self.record(require_p, (index >= 0) & (index < count), index, message=message))
            self.facts = facts
        return int(self.decide(index, "a switch"))

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        # What augkit.steps passes in is rewritten too, because it goes on to call the step's own function.
        rewritten = with_regions(function, (Owner.USER, Owner.BUILT_IN, Owner.WRAPPER))
        return self.region(partial(rewritten, *args, **kwargs), Lift.NUMBERS)()

    def region(self, call: Callable[[], Any], lift: Lift, *reached: object) -> Callable[[], Any]:
        """`call` as a region, to be run at once. `reached` is state that it hides from the snapshot."""
        snapshot = take_snapshot(call, *reached)
        if any(id(value) not in self._step_snapshot.seen for value in snapshot.opaque):
            return call  # the step made state that cannot be rolled back; an outer region makes it afresh
        return Region(self, call, snapshot, max(lift, self._least_lift)).run

    def _run_step(self, function: StepFunction, sample: Any, finish: StepFunction) -> Any:
        self._forks_on_objects, self._asked_about_objects = True, False
        start = self.state
        try:
            return self._trace_step(function, sample, finish)
        except Exception:
            if not self._asked_about_objects:
                raise
        # Most objects are text, and then the paths for None and for other classes need not be traceable.
        self.state, self._forks_on_objects = start, False
        return self._trace_step(function, sample, finish)

    @contextmanager
    def _reporting_refusals(self) -> Iterator[None]:
        """The first refusal is the cause of whatever the step did after catching it."""
        self._refusals = []
        try:
            yield
        except (Exception, TooManyPaths):
            if not self._refusals:
                raise
        if self._refusals:
            raise self._refusals[0]

    def _trace_step(self, function: StepFunction, sample: Any, finish: StepFunction) -> Any:
        self.called = set()
        start, step = self.state, with_regions(function)
        snapshot = self._step_snapshot = take_snapshot(function)
        sample = own_arrays(sample)

        def run() -> Any:
            result = finish(step(own_copy(sample)))
            for value in items_of(result).values():
                if isinstance(value, Traced) and latest(value, self.writes) is None:
                    value.refuse(AMBIGUOUS)
            return result

        def attempt(least_lift: Lift) -> Any:
            self.state, self.reruns, self._least_lift = start, 0, least_lift
            self.numbers_differed = False
            try:
                with self._reporting_refusals(), refuse_frozen_draws(snapshot, self.step):
                    result = Region(self, run, snapshot, Lift.EVERYTHING).run()
            except BaseException:
                snapshot.roll_back()
                raise
            if self.settings is not None:
                self.settings.watch(snapshot, self.called)
            return result

        try:
            return attempt(Lift.NOTHING)
        except TooManyPaths as stop:
            if self.numbers_differed:  # most code that takes plain numbers takes traced ones too
                with suppress(TooManyPaths, Exception):
                    return attempt(Lift.NUMBERS)
            raise error_at(stop.origin, _too_many_paths()) from None


def _varies_by_sample(node: Node) -> bool:
    if node.primitive in DRAWS:
        return bool(node.attrs["per"] != "batch")
    return not (node.primitive in (const_p, epoch_p, select_p) or node.primitive.fold)


def _too_many_paths() -> str:
    return (
        f"this branch leads to too many paths (over {paths.MAX_PATHS} in one place, or {paths.MAX_RUNS:,} in "
        "the step). Give a loop a fixed number of tries, split the step into several, or use ak.cond and "
        "ak.switch. Code with no source file, as at a prompt, branches less cheaply than code in a module."
    )
