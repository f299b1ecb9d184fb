"""Write small datasets, and compare sources."""

import numpy as np
from PIL import Image

# Ways in which editors and other systems save one and the same text.
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_image(path, pixels=None, orientation=None):
    """Black and 20×40 unless `pixels` is given. The orientation is only a tag: pixels are stored as given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if orientation is not None:
        exif[0x0112] = orientation
    Image.fromarray(np.zeros((20, 40, 3), np.uint8) if pixels is None else pixels).save(path, exif=exif)
    return path


def annotations(source):
    """Everything that a source says about its images, for `np.testing.assert_equal`."""
    rows = [{key: value for key, value in sample.items() if key != "image"} for sample in source]
    return source.classes, rows


def assert_declared(source):
    """Every value has a field, and is of its dtype and shape."""
    for sample in source:
        assert sample.keys() == source.fields.keys()
        for name, field in source.fields.items():
            if field.shape is not None:
                value = np.asarray(sample[name])
                assert value.dtype == field.dtype, name
                assert all(n in (None, m) for n, m in zip(field.shape, value.shape, strict=True)), name
