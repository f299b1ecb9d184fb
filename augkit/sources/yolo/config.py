"""A YOLO dataset's YAML file, and the images that it lists."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from augkit.errors import ConfigError, DataError, suggestion
from augkit.sources.keypoint_names import flip_pairs
from augkit.sources.splits import SPLITS, spellings
from augkit.storage.listing import (
    can_list,
    entries,
    is_file,
    is_folder,
    join,
    nearest_path,
    no_images,
    parent,
    stem,
    subfolder,
    walk,
)
from augkit.storage.text import TextFiles, at_line, class_names, clean_name, lines, parse_number

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "labels/classes.txt", "_darknet.labels")
_MOST_CLASSES = 1_000_000
_NULLS = ("", "~", "null", "Null", "NULL")


class YoloConfig:
    """Values are read as text, so that classes named `no` or `010` keep their names."""

    def __init__(self, root: str, files: TextFiles) -> None:
        self._files = files
        self.path = _find_yaml(root) if is_folder(root) else root
        self.folder = parent(self.path) if self.path else root
        self._nodes = self._mapping(self._compose(self.path)) if self.path else {}

    def classes(self, split: str | None) -> tuple[str, ...]:
        """The names by id. An id that the file skips has an empty name."""
        node = self._nodes.get("names")
        names: tuple[str, ...]
        if node is None:
            files = [path for name in _NAME_FILES if is_file(path := join(self.folder, name))]
            files = files or self._name_files_of(split)
            if not files and "nc" not in self._nodes:
                raise ConfigError(
                    f"{self.path or self.folder} does not name the classes. Give the dataset's YAML file as "
                    "root, or pass classes=[...]."
                )
            names = (
                class_names(files[0], self._files, ids=True)
                if files
                else tuple(map(str, range(self._whole(self._nodes["nc"]))))
            )
        elif node.id == "sequence":
            names = tuple(clean_name(self._text(item)) for item in node.value)
        else:
            self._mapping(node)
            by_id = {self._whole(key): clean_name(self._text(value)) for key, value in node.value}
            names = tuple(by_id.get(label, "") for label in range(max(by_id, default=-1) + 1))
        if "nc" in self._nodes and self._whole(self._nodes["nc"]) not in (len(names), sum(map(bool, names))):
            raise self._error(
                self._nodes["nc"], f"nc disagrees with the {len(names)} names. Correct one of them."
            )
        return names

    def keypoints(self) -> tuple[int, int, list[tuple[int, int]] | None]:
        """How many keypoints a row has (0 if none), how many numbers each has, and their flip pairs.

        The pairs are None if the file does not tell them.
        """
        if (node := self._nodes.get("kpt_shape")) is None:
            return 0, 3, []
        shape = [self._whole(item) for item in self._items(node)]
        if len(shape) != 2 or shape[1] not in (2, 3):
            raise self._error(node, "kpt_shape must be [count, 2] or [count, 3].")
        if (node := self._nodes.get("flip_idx")) is None:
            return shape[0], shape[1], self._pairs_by_name(shape[0])
        other = [self._whole(item) for item in self._items(node)]
        if sorted(other) != list(range(shape[0])) or any(
            other[there] != here for here, there in enumerate(other)
        ):
            raise self._error(
                node, f"flip_idx must give the mirror image of each of the {shape[0]} keypoints."
            )
        return shape[0], shape[1], [(here, there) for here, there in enumerate(other) if here < there]

    def images(self, split: str | None) -> Iterator[str]:
        for place in self._places(split):
            if not is_folder(place):
                yield from self._listed_images(place)
            elif any(walk(place)):
                yield from (f"{place}/{name}" for name in walk(place))
            else:
                raise no_images(place)

    def other_images(self, split: str | None) -> list[str]:
        """The images of the other splits, as far as they are here and in order."""
        own = [name.lower() for name in spellings(split or "train")]
        found: list[str] = []
        for name in {*self._nodes, *self._lists_beside()}.difference(own):
            if name.startswith(SPLITS):
                with suppress(ConfigError, DataError):
                    found.extend(self.images(name))
        return found

    def lists(self) -> list[str]:
        """The text files that the YAML file names as lists of images."""
        found = []
        for name in self._nodes:
            if name.startswith(SPLITS):
                with suppress(DataError):
                    found += self._places(name)
        return found

    def _lists_beside(self) -> dict[str, str]:
        names = entries(self.folder)[1] if can_list(self.folder) else []
        return {
            stem(name).lower(): f"{self.folder}/{name}" for name in names if name.lower().endswith(".txt")
        }

    def _name_files_of(self, split: str | None) -> list[str]:
        """Darknet exports and labelImg keep the names with each split's images or label files."""
        folders = []
        with suppress(ConfigError):  # a wrong split is reported when its images are listed
            for place in filter(is_folder, self._places(split)):
                before, images, after = f"{place}/".rpartition("/images/")
                folders += [place, before, f"{before}/labels/{after}"] if images else [place]
        return [path for folder in folders for name in _NAME_FILES if is_file(path := join(folder, name))]

    def _pairs_by_name(self, count: int) -> list[tuple[int, int]] | None:
        """From `kpt_names`: one list, or a list for each class, on whose pairs all must agree."""
        if (node := self._nodes.get("kpt_names")) is None:
            return None
        lists = [value for _, value in node.value] if node.id == "mapping" else [node]
        names = [[str(item.value) for item in self._items(one)] for one in lists]
        pairs = {tuple(flip_pairs(one)) for one in names}
        if len(pairs) != 1 or any(len(one) != count for one in names):
            return None
        return list(pairs.pop()) or None

    def _places(self, split: str | None) -> list[str]:
        """The folders and lists of images that make a split."""
        wanted = split or "train"
        names = spellings(wanted)
        for name in names:
            if (node := self._nodes.get(name.lower())) is not None:
                return [self._resolve(item) for item in self._items(node)]
        if listed := [name for name in SPLITS if name in self._nodes]:
            raise ConfigError(f"split: {self.path} has no {wanted!r}. {suggestion(wanted, listed)}")
        top = subfolder(self.folder, "images") or self.folder
        if folder := subfolder(top, *names):
            return [subfolder(folder, "images") or folder]
        if lists := [path for name in names if is_file(path := f"{self.folder}/{name}.txt")]:
            return lists[:1]
        beside = self._lists_beside()
        if lists := [beside[name.lower()] for name in names if name.lower() in beside]:
            return lists[:1]
        folders = entries(top)[0]
        if split is not None or any(name.lower().startswith(SPLITS) for name in folders):
            raise ConfigError(f"split: {top} has no folder {wanted!r}. {suggestion(wanted, folders)}".strip())
        return [top]

    def _resolve(self, node: Any) -> str:
        """Paths were often written on another machine, or for a trainer that runs in another folder."""
        given = self._text(node).replace("\\", "/")
        base = self._text(self._nodes["path"]) if "path" in self._nodes else "."
        literal = join(join(self.folder, base), given)
        places = dict.fromkeys([literal, *_relocations(self.folder, given)])
        found = [place for place in places if is_folder(place) or is_file(place)]
        if not found:
            raise self._error(node, f"{literal} does not exist. {nearest_path(literal)}")
        if len(found) > 1 and given.startswith("../"):
            raise self._error(node, f"{given} could be {found[0]} or {found[1]}. Write the full path.")
        return found[0]

    def _listed_images(self, path: str) -> Iterator[str]:
        """The first line decides where the list's paths start, so that no other line costs a look-up."""
        folder, prefix = None, ""
        for number, line in lines(self._files.read(path)):
            line = line.replace("\\", "/")
            if folder is None:
                starts = [0, *(at + 1 for at, character in enumerate(line) if character == "/")]
                tries = ((base, line[:at]) for at in starts for base in (parent(path), self.folder))
                found = ((base, cut) for base, cut in tries if is_file(join(base, line.removeprefix(cut))))
                folder, prefix = next(found, (None, ""))
            if folder is None:
                missing = join(parent(path), line)
                raise at_line(path, number, f"{missing} does not exist. {nearest_path(missing)}")
            yield join(folder, line.removeprefix(prefix))

    def _compose(self, path: str) -> Any:
        import yaml

        try:
            node = yaml.compose(self._files.read(path).expandtabs(2).replace("\xa0", " "), yaml.BaseLoader)
        except yaml.YAMLError as error:
            mark, cause = (
                getattr(error, "problem_mark", None),
                getattr(error, "problem", "a control character"),
            )
            raise at_line(path, mark.line + 1 if mark else 1, f"this is not valid YAML ({cause}).") from None
        if node is None:
            raise DataError("the file is empty. It needs the keys train, val and names.", file=path)
        return node

    def _mapping(self, node: Any) -> dict[str, Any]:
        if node.id != "mapping":
            raise self._error(node, "this must be a list or a mapping, with a space after each colon.")
        found: dict[str, Any] = {}
        for key, value in node.value:
            if found.setdefault(self._text(key).lower(), value) is not value:
                raise self._error(key, f"{key.value!r} is given twice. Remove one.")
        return {key: value for key, value in found.items() if value.value not in _NULLS}

    def _items(self, node: Any) -> list[Any]:
        return node.value if node.id == "sequence" else [node]

    def _text(self, node: Any) -> str:
        if node.id != "scalar":
            raise self._error(node, f"this must be a single value, not a {node.id}. Put it in quotes.")
        return node.value.strip()

    def _whole(self, node: Any) -> int:
        text = self._text(node)
        try:
            number = parse_number(text)
        except ValueError as error:
            raise self._error(node, str(error)) from None
        if number % 1 or not 0 <= number <= _MOST_CLASSES:
            raise self._error(node, f"{text} must be a whole number from 0 to {_MOST_CLASSES:,}.")
        return int(number)

    def _error(self, node: Any, cause: str) -> DataError:
        return at_line(str(self.path), node.start_mark.line + 1, cause)


def _find_yaml(folder: str) -> str | None:
    names = [name for name in entries(folder)[1] if name.lower().endswith((".yaml", ".yml"))]
    names = [name for name in names if stem(name).lower() in ("data", "dataset")] or names
    if len(names) > 1:
        raise ConfigError(f"{folder} has several YAML files: {', '.join(names)}. Give one of them as root.")
    return f"{folder}/{names[0]}" if names else None


def _relocations(folder: str, given: str) -> Iterator[str]:
    """Where a path may lie if the dataset is in `folder`. Two parts stay: `images` alone names no split."""
    parts = [part for part in posixpath.normpath(given).split("/") if part not in ("", "..")]
    yield join(folder, "/".join(parts))
    shortest = 1 if given.endswith(".txt") else 2
    yield from (join(folder, "/".join(parts[start:])) for start in range(1, len(parts) - shortest + 1))
