"""The order in which the planner meets the instructions that every sample needs."""

from collections.abc import Sequence

from augkit.plan.instructions import Op


def needed_in_order(root: int, ops: Sequence[int], args: Sequence[Sequence[int]]) -> list[int]:
    """All that `root` needs whichever branches are taken, each after its arguments, as on demand."""
    order: list[int] = []
    seen, path = {root}, [(root, iter(args[root]))]
    while path:
        index, remaining = path[-1]
        arg = next((arg for arg in remaining if arg not in seen and ops[arg] != Op.GIVEN), None)
        if arg is None:
            order.append(index)
            path.pop()
        else:
            seen.add(arg)
            path.append((arg, iter(args[arg][:1] if ops[arg] == Op.SELECT else args[arg])))
    return order
