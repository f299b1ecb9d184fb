"""The further columns of a table that its samples keep."""

from contextlib import suppress

import numpy as np

from augkit.errors import ConfigError
from augkit.sources.table.columns import Columns
from augkit.sources.table.labels import is_missing
from augkit.storage.text import parse_number


def kept_values(columns: Columns, name: str) -> np.ndarray:
    """Whole numbers, or floats with NaN for empty cells, or text. Ids with leading zeros are text."""
    cells = list(columns.cells(name))
    if any(isinstance(cell, list | dict | bytes) for cell in cells):
        raise ConfigError(f"keep: {name!r} must hold a number or a text in each row.")
    texts = ["" if cell is None else str(int(cell) if isinstance(cell, bool) else cell) for cell in cells]
    is_typed_text = not columns.is_csv and any(isinstance(cell, str) for cell in cells)
    if is_typed_text or any(text[:1] == "0" and text[1:2].isdigit() for text in texts):
        return np.array(texts, object)
    with suppress(ValueError):
        whole = [int(text) for text in texts]
        return np.array(whole, np.int64) if max(map(abs, whole)) < 2**63 else np.array(texts, object)
    numbers, faults = np.full(len(texts), np.nan), []
    for row, text in enumerate(texts):
        try:
            numbers[row] = np.nan if is_missing(text) else parse_number(text)
        except ValueError as error:
            faults.append((row, str(error)))
    if not faults:
        return numbers
    if len(faults) > np.isfinite(numbers).sum():
        return np.array(texts, object)
    row, cause = faults[0]
    raise columns.error(
        row, f"{name!r} is mostly numbers, but {cause} If all are text, pass a data frame that says so."
    )
