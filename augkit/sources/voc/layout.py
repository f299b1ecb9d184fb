"""The folders and image sets of a Pascal VOC dataset."""

import posixpath
import re
from contextlib import suppress

from augkit.errors import ConfigError, DataError, suggestion
from augkit.sources.accounting import LABEL_SUFFIXES, Account, Omission, account_for_strays
from augkit.sources.packed import PackedStrings
from augkit.sources.splits import spellings
from augkit.sources.voc.xml import VocFile
from augkit.storage.listing import (
    IMAGE_SUFFIXES,
    entries,
    join,
    locate,
    nearest_name,
    no_images,
    parent,
    stem,
    subfolder,
    walk,
)
from augkit.storage.text import TextFiles, at_line, lines
from augkit.terminal import track

_WITH_PRESENCE = re.compile(r"(.+?)\s+(-1|0|1)")  # a line of one class's image set

_UNTAKEN = Omission(
    "label files that no image takes", "An image takes one file, named like it and ending in .xml."
)
_LONE_MASK = Omission("masks that no image takes", "A mask is named like its image, and ends in .png.")
_TWIN = Omission("images that share their name with another", "Give each image its own name.")
_UNMASKED = Omission("images without the masks that were asked for", "Add their masks, or choose a split.")
_UNLISTED = Omission("images that are in no image set", "Add them to one.")


class Layout:
    """Which files make each sample. An image without an XML file has no objects."""

    text = TextFiles()

    def __init__(
        self, root: str, split: str | None, mask: bool | str, masks: bool, text: TextFiles, account: Account
    ) -> None:
        self.root, self.text = root, text
        self.image_folder = subfolder(root, "JPEGImages", "images") or root
        self.xml_folder = subfolder(root, "Annotations", "labels", "xmls") or self.image_folder
        wanted = {
            "mask": "SegmentationClass" if mask is True else mask,
            "masks": masks and "SegmentationObject",
        }
        self.mask_folders = {
            key: locate(join(root, name), key, "folder")
            for key, name in wanted.items()
            if isinstance(name, str)
        }
        xmls = {stem(name): name for name in track(walk(self.xml_folder, (".xml",)), "Listing annotations")}
        if not xmls and not mask:
            raise ConfigError(f"{self.xml_folder} holds no .xml files. Give the folder that has Annotations.")
        self.all_xmls = PackedStrings(xmls.values())
        images = self._images(xmls, complete=split is None and not self.mask_folders)
        if split is not None:
            keys = self._listed(str(split), images)
        else:
            present = [
                {stem(name) for name in walk(folder, (".png",))} for folder in self.mask_folders.values()
            ]
            keys = [key for key in images if all(key in masked for masked in present)]
        if not keys:
            raise ConfigError(f"No image of {root} is in the split and has the masks that were asked for.")
        self.keys = PackedStrings(keys)
        self.images = PackedStrings(images[key] for key in keys)
        self.xmls = PackedStrings(xmls.get(key, "") for key in keys)
        self._account_for_files(account, images, xmls)
        if split is None:
            for key in sorted(images.keys() - set(keys)):
                account.add(_UNMASKED, f"{self.image_folder}/{images[key]}")
        elif len(keys) < len(images) and not self._is_folder_split(str(split)):
            for key in sorted(images.keys() - set(keys) - self._in_any_set(str(split))):
                account.add(_UNLISTED, f"{self.image_folder}/{images[key]}")

    def _account_for_files(self, account: Account, images: dict[str, str], xmls: dict[str, str]) -> None:
        """The files that no split could use."""
        paired = set(images.values())
        for name in account.images(self.image_folder):
            if name not in paired:
                account.add(_TWIN, f"{self.image_folder}/{name}")
        sets = subfolder(self.root, "ImageSets") or self.image_folder
        folders = self.image_folder, self.xml_folder, sets, *self.mask_folders.values()
        account_for_strays(account, self.root, folders, paired)
        labels = (".xml",) if self.xml_folder == self.image_folder else LABEL_SUFFIXES
        for name in walk(self.xml_folder, labels):
            if stem(name) not in images or xmls.get(stem(name)) != name:
                account.add(_UNTAKEN, f"{self.xml_folder}/{name}")
        for folder in self.mask_folders.values():
            for name in account.images(folder):
                if stem(name) not in images or not name.lower().endswith(".png"):
                    account.add(_LONE_MASK, f"{folder}/{name}")

    def _in_any_set(self, split: str) -> set[str]:
        """Every key that a line of some image set could mean."""
        top = subfolder(self.root, "ImageSets") or parent(self._image_set(split))
        found: set[str] = set()
        for name in walk(top, (".txt",)):
            with suppress(DataError):  # another split's fault is reported when that split is opened
                for _, line in lines(self.text.read(f"{top}/{name}")):
                    flagged = _WITH_PRESENCE.fullmatch(line)
                    found.update(_possible_keys(line), _possible_keys(flagged[1]) if flagged else ())
        return found

    def _is_folder_split(self, split: str) -> bool:
        return not subfolder(self.root, "ImageSets") and bool(subfolder(self.image_folder, *spellings(split)))

    def _images(self, xmls: dict[str, str], complete: bool) -> dict[str, str]:
        """Each id's image: the one named like its XML file, or else the one that the file names."""
        if not (names := list(track(walk(self.image_folder), "Listing images"))):
            raise no_images(self.image_folder)
        images: dict[str, str] = {}
        doubtful = set()
        for name in names:
            if images.setdefault(stem(name), name) != name:
                doubtful.add(stem(name))
        known = set(names)
        for key in (key for key in xmls if key in doubtful or key not in images):
            file = VocFile(f"{self.xml_folder}/{xmls[key]}", self.text)
            named = posixpath.join(posixpath.dirname(key), file.filename)
            if named in known and (key in doubtful or stem(named) not in xmls):
                images.pop(stem(named), None)
                images[key] = named
            elif key in doubtful or complete:
                count = "several images are" if key in doubtful else "no image is"
                raise DataError(
                    f"{count} named {key!r} in {self.image_folder}, and <filename> is {file.filename!r}. "
                    "Give the file its image's name, or remove it.",
                    file=file.path,
                )
        return dict(sorted(images.items()))

    def _listed(self, split: str, images: dict[str, str]) -> list[str]:
        if self._is_folder_split(split):
            folder = posixpath.basename(str(subfolder(self.image_folder, *spellings(split))))
            return [key for key in images if key.casefold().startswith(f"{folder.casefold()}/")]
        path, keys = self._image_set(split), []
        for number, line in lines(self.text.read(path)):
            if line not in images and (flagged := _WITH_PRESENCE.fullmatch(line)):
                if flagged[2] == "-1":
                    continue
                line = flagged[1]
            if (key := next((ending for ending in _possible_keys(line) if ending in images), None)) is None:
                near = nearest_name(line, images)
                hint = f"Did you mean {near!r}?" if near else "Add the image, or remove the line."
                raise at_line(path, number, f"{self.image_folder} has no image {line!r}. {hint}")
            keys.append(key)
        if not keys:
            raise DataError("the image set is empty. Write one image's name on each line.", file=path)
        return keys

    def _image_set(self, split: str) -> str:
        if split.endswith(".txt"):
            return locate(join(self.root, split), "split", "file")
        kinds = ("Segmentation", "Main") if self.mask_folders else ("Main", "Segmentation")
        top = subfolder(self.root, "ImageSets") or self.root
        folders = [folder for folder in (*(subfolder(top, kind) for kind in kinds), top) if folder]
        sets = {
            stem(name): f"{folder}/{name}"
            for folder in reversed(folders)
            for name in entries(folder)[1]
            if name.endswith(".txt")
        }
        folded = {name.casefold(): path for name, path in sets.items()}
        for name in spellings(split):
            if path := sets.get(name) or folded.get(name.casefold()):
                return path
        raise ConfigError(f"split: {top} has no image set {split!r}. {suggestion(split, sets)}".strip())


def _possible_keys(line: str) -> list[str]:
    """An image set's line without its extension, and then without more and more of its folders."""
    parts = (stem(line) if line.lower().endswith(IMAGE_SUFFIXES) else line).replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
