"""A region is a call that runs once for each path through it, and ends with the paths joined.

What it cannot join it hands to the region around it, so a region changes the cost and not the meaning.
A top-level step has no region around it: there, paths that cannot be joined are an error.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from augkit.tracing import paths
from augkit.tracing.bounds import Facts
from augkit.tracing.joins import Unjoinable, join
from augkit.tracing.paths import Fork, Lift, Path, TooManyPaths
from augkit.tracing.python.failures import error_at, is_deliberate, may_be_caught
from augkit.tracing.python.rollback import Snapshot
from augkit.tracing.recorder import Recorder


class Region:
    def __init__(self, context: Recorder, call: Callable[[], Any], snapshot: Snapshot, lift: Lift) -> None:
        self.context, self.call, self.snapshot, self.lift = context, call, snapshot, lift
        self.is_step = lift is Lift.EVERYTHING
        self.start = context.state
        self.runs = 0

    def run(self) -> Any:
        context = self.context
        outer = context.forks
        try:
            path, forks = self._explore(self.start.facts)
        finally:
            context.forks = outer
        if outer is not None:
            outer += forks
        context.state = path.state
        self.snapshot.apply(path.changes)
        if path.error is not None:
            raise path.error
        return path.result

    def _explore(self, facts: Facts) -> tuple[Path, list[Fork]]:
        """Run where `facts` hold, and join the forks on the way, last first, for as long as that works.

        Gives the forks that are left, and the path that takes the first option of each.
        """
        context = self.context
        forks: list[Fork] = []
        result = error = failure = None
        context.state, context.forks = self.start._replace(facts=facts), forks
        self.runs += 1
        try:
            result = self.call()
        except Exception as raised:
            error = raised
        if self.runs == 1 and not forks:
            return Path(context.state, result, {}, error), forks
        if error is not None and is_deliberate(error) and not may_be_caught():
            failure = context.failure(error)
        path = Path(context.state, result, self.snapshot.roll_back(), error, failure)
        if self.is_step and error is not None and failure is None:
            raise error

        while forks and path.can_join:
            first, *others = forks[-1].options
            arms = {first: path}
            for key in others:
                self._spend_a_run(forks[-1])
                arms[key], unjoined = self._explore(forks[-1].options[key])
                if unjoined or not arms[key].can_join:
                    return path, forks
            if (joined := self._join(forks[-1], arms)) is None:
                break
            path = joined
            forks.pop()
        return path, forks

    def _spend_a_run(self, fork: Fork) -> None:
        self.context.reruns += 1
        if self.runs >= paths.MAX_PATHS or self.context.reruns > paths.MAX_RUNS:
            raise TooManyPaths(fork.origin)

    def _join(self, fork: Fork, arms: Mapping[Any, Path]) -> Path | None:
        try:
            return join(self.context, fork, arms, self.snapshot, self.lift)
        except Unjoinable as problem:
            if not self.is_step:
                return None
            raise error_at(
                fork.origin,
                f"after this branch, {problem.place} {problem.difference}. Every path through a step must "
                "leave the same fields and dtypes, and whatever outlives the step in the same form. "
                "Do the same in the other branch, or move this out of the branch.",
            ) from None
