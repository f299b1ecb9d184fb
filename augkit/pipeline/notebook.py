"""A pipeline's steps as an HTML table, for notebooks."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from augkit.steps import Step
from augkit.steps.plain import leaves

_CELL = '<td style="text-align:left;vertical-align:top;padding-left:{}em">{}</td>'


def steps_table(steps: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    rows = "".join(row for name, step in steps.items() for row in _rows(name, step, 0))
    return f"<div><p><b>Pipeline</b> {_parameters(settings, {})}</p><table>{rows}</table></div>"


def _rows(name: str, step: Any, depth: int) -> Iterator[str]:
    """A container's steps follow it, indented."""
    is_step = isinstance(step, Step)
    parameters = step.parameters if is_step else {}
    inner = {
        key: [(place, leaf) for place, leaf in leaves(value, key) if callable(leaf)]
        for key, value in parameters.items()
    }
    plain = {key: value for key, value in parameters.items() if not inner[key]}
    kind = step.name if is_step else getattr(step, "__qualname__", None) or repr(step)
    cells = (
        f"<b>{escape(name)}</b>",
        escape(kind),
        _parameters(plain, step.augmentation.defaults if is_step else {}),
    )
    indents = (0.5 + 1.5 * depth, 0.5, 0.5)
    yield f"<tr>{''.join(map(_CELL.format, indents, cells))}</tr>"
    for place, leaf in (pair for pairs in inner.values() for pair in pairs):
        yield from _rows(place.partition(".")[2].replace(".steps.", ".") or place, leaf, depth + 1)


def _parameters(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """Those left at their defaults are pale."""
    pale = {name for name in defaults.keys() & values.keys() if repr(defaults[name]) == repr(values[name])}
    return ", ".join(
        f'<span style="opacity:{0.55 if name in pale else 1}">{escape(f"{name}={value!r}")}</span>'
        for name, value in values.items()
    )
