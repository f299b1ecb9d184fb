"""Bind a column of image files that is like the last one, with no look at each value from Python."""

from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from augkit import fields
from augkit.codecs import Encoded, open_encoded
from augkit.codecs.jpeg.batch import HEIGHT, SIZE, WIDTH, WORDS, JpegBatch, takes
from augkit.codecs.jpeg.header import Jpeg
from augkit.engine.planning.workspace import Workspace
from augkit.errors import DataError
from augkit.storage.files import AnnotatedFiles, FileNames, LocalFile

_COLUMNS = ({type(Path())}, {LocalFile}, {bytes})  # the types of their values


def bind_encoded(workspace: Workspace, index: int, values: list[Any]) -> None:
    """Measure the opened files among vetted values, and note whether the next column may come unopened."""
    rows = [row for row, value in enumerate(values) if isinstance(value, Encoded)]
    workspace.files.fields.pop(index, None)
    if not rows:
        return
    sizes = np.array([values[row].shape[:2] for row in rows])
    links, field = workspace.ids(index, workspace.rows)[rows], values[rows[0]].field
    workspace.set_source_sizes(links, *sizes.T)
    workspace.links["channels"][links] = workspace.program.types[index].channels
    drafts = [getattr(values[row].field, "draft", False) for row in rows]
    workspace.files.bind_opened(links, list(compress(links.tolist(), drafts)))
    is_plain_mask = type(field) is fields.Mask and len(workspace.program.types[index].shape) == 2
    is_photo = type(field) is fields.Image and any(type(value) is Jpeg for value in values) and takes(field)
    if (is_plain_mask or is_photo) and not any((field.shape or ())[:2]):
        workspace.files.fields[index] = field


def are_files(values: list[Any]) -> bool:
    """Whether `bind_files` should try these."""
    return isinstance(values, FileNames) or set(map(type, values)) in _COLUMNS


def bind_files(workspace: Workspace, index: int, values: list[Any]) -> bool:
    """False if any is unreadable or of another type. Vetting them will then say what is the matter."""
    files, kind, field = workspace.files, workspace.program.types[index], workspace.files.fields[index]
    if isinstance(field, fields.Image):
        files.jpegs = files.jpegs or JpegBatch()
        rows = files.jpegs.read(values, field)
    else:
        rows = np.zeros((len(values), WORDS), np.int64)
    sizes = rows[:, SIZE].tolist()
    if isinstance(values, AnnotatedFiles) and (
        0 in sizes or rows[:, HEIGHT].tolist() != values.heights or rows[:, WIDTH].tolist() != values.widths
    ):
        return False
    if 0 in sizes:
        values = list(map(LocalFile, values) if isinstance(values, FileNames) else values)
        for row in (row for row, size in enumerate(sizes) if not size):
            try:
                file = values[row] = open_encoded(values[row], field)
            except DataError:
                return False
            if file.dtype != kind.dtype or file.shape[2:] != kind.shape[2:]:
                return False
            rows[row, HEIGHT], rows[row, WIDTH] = file.shape[:2]
    workspace.bind(index, workspace.rows, values)
    files.bind(workspace.address, index, rows, kind.channels)
    return True
