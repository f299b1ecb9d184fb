"""Check annotations against the image that they belong to, and turn them as its EXIF tag turns the image."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.codecs import Encoded, open_encoded
from augkit.codecs.orientation import UPRIGHT, Orientation
from augkit.errors import DataError, check_choice
from augkit.sources.rotation import rectangles_around
from augkit.storage.files import is_remote, lazy_file

Size = tuple[int, int]  # height, width

_IMAGE, _MASK = F.Image(), F.Mask()

MOST_KNOWN = 200_000  # files whose headers are remembered, at about 400 bytes each
_KNOWN: dict[str, tuple[int, Size, Orientation]] = {}


def check_orientation(orientation: str | None) -> None:
    if orientation is not None:
        check_choice("orientation", orientation, ("upright", "stored"))


class _Header(NamedTuple):
    file: Path | bytes
    size: Size  # once it is upright
    orientation: Orientation


def _file_of(encoded: Encoded) -> Path | bytes:
    """A remote file has just been fetched for its header, and must not be fetched twice."""
    return encoded.data if not encoded.name or is_remote(encoded.name) else Path(encoded.name)


def _header_of(encoded: Encoded) -> _Header:
    return _Header(_file_of(encoded), (encoded.shape[0], encoded.shape[1]), encoded.orientation)


def _read_header(path: str) -> _Header:
    """A local file is opened only when it is new or has changed, and not again in every epoch."""
    try:
        status = None if is_remote(path) else os.stat(path)
    except (OSError, ValueError):  # opening it gives the message
        status = None
    if status is None:
        return _header_of(open_encoded(lazy_file(path), _IMAGE))
    version = hash((status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    known = _KNOWN.get(path)
    if known and known[0] == version:
        return _Header(Path(path), *known[1:])
    header = _header_of(open_encoded(Path(path), _IMAGE))
    if known or len(_KNOWN) < MOST_KNOWN:
        _KNOWN[path] = version, header.size, header.orientation
    return header


class Frame:
    """An image file's header, and the pixel grid in which its annotations were made.

    `orientation` is the user's word on images with an EXIF orientation: the annotations are on the "upright"
    image or on the "stored" pixels. None means upright, unless a stated size says otherwise. An image that
    lies inside another file is given as `data`, and `path` then only names it in messages.
    """

    def __init__(self, path: str, orientation: str | None, data: bytes | None = None) -> None:
        self._path, self._orientation = path, orientation
        self._header = _read_header(path) if data is None else _header_of(open_encoded(data, _IMAGE))
        self.turn = self._header.orientation if orientation == "stored" else UPRIGHT
        height, width = self._header.size
        self.size: Size = (width, height) if self.turn.swap else (height, width)

    def check(self, stated: Size, what: str, file: str, *, pixels: bool = False) -> None:
        """Refuse a size that is not this frame's. It is `what`'s own if `pixels`, and else only its claim."""
        if stated == self.size:
            return
        height, width = self.size
        facts = f"{what} {stated[1]} wide and {stated[0]} high, but {self._path} is {width} and {height}"
        if stated != (width, height) or not self._header.orientation.swap:
            raise DataError(
                f"{facts}, so the annotations would not fit. Use the image that was annotated, or export "
                'them again; Loader(on_error="skip") leaves such samples out.',
                file=file,
            )
        if self._orientation == "upright" and not pixels:
            return
        raise DataError(
            f"{facts}: its EXIF tag turns it by a quarter. Pass orientation='stored' if the annotations were "
            "made on the pixels as stored, or orientation='upright' if on the image as viewers show it.",
            file=file,
        )

    def open_mask(self, path: str) -> Encoded:
        mask = open_encoded(lazy_file(path), _MASK)
        self.check((mask.shape[0], mask.shape[1]), "the mask is", path, pixels=True)
        return mask

    def sample(
        self, annotations: dict[str, Any], flip_pairs: tuple[tuple[int, int], ...] = ()
    ) -> dict[str, Any]:
        """The image, still encoded, with annotations that fit it once it is decoded upright."""
        sample = {"image": self._header.file, **annotations}
        for name, value in annotations.items():
            if self.turn != UPRIGHT:
                sample[name] = self._turned(name, value, flip_pairs)
            elif isinstance(value, Encoded):
                sample[name] = _file_of(value)
        return sample

    def _turned(self, name: str, value: Any, flip_pairs: tuple[tuple[int, int], ...]) -> Any:
        match name:
            case "boxes":
                return np.sort(self._points(value.reshape(-1, 2, 2)), axis=1).reshape(-1, 4)
            case "rotated_boxes":
                return rectangles_around(self._points(F.RotatedBoxes().to_points(value)[:, :4]))
            case "polygons":
                return [[self._points(ring) for ring in rings] for rings in value]
            case "keypoints":
                points = self._points(value)
                if sum(self.turn) % 2:  # an odd number of reflections makes a mirror image
                    for left, right in flip_pairs:
                        points[:, [left, right]] = points[:, [right, left]]
                return points
            case "mask":
                return self.turn.upright(value.decode() if isinstance(value, Encoded) else value)
            case "masks":
                turned = np.empty((len(value), *self._header.size), value.dtype)
                for target, mask in zip(turned, value, strict=True):
                    target[...] = self.turn.upright(mask)
                return turned
            case _:
                return value

    def _points(self, points: np.ndarray) -> np.ndarray:
        height, width = self.size
        x = width - points[..., 0] if self.turn.mirror_x else points[..., 0]
        y = height - points[..., 1] if self.turn.mirror_y else points[..., 1]
        turned = points.copy()
        turned[..., 0], turned[..., 1] = (y, x) if self.turn.swap else (x, y)
        return turned


def object_fields(
    *flags: str,
    masks: bool = False,
    polygons: bool = False,
    keypoints: F.Keypoints | None = None,
    rotated: bool = False,
) -> dict[str, F.Field]:
    """The fields that the detection formats share.

    Boxes are corners in pixels whatever the file holds: that is the default, so it stays true when a
    pipeline declares `Boxes(min_size=2)` over it.
    """
    boxes: dict[str, F.Field] = (
        {"rotated_boxes": F.RotatedBoxes(dtype="float32", shape=(None, 5))}
        if rotated
        else {"boxes": F.Boxes(dtype="float32", shape=(None, 4))}
    )
    return {
        "image": F.Image(),
        **boxes,
        "labels": F.PerObject(dtype="int64", shape=(None,)),
        **dict.fromkeys(flags, F.PerObject(dtype="uint8", shape=(None,))),
        **({"masks": F.Masks(dtype="uint8", shape=(None, None, None))} if masks else {}),
        **({"polygons": F.Polygons()} if polygons else {}),
        **({"keypoints": keypoints} if keypoints else {}),
    }
