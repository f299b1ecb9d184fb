"""A folder of images and a folder of their semantic masks."""

import os
from typing import Any

from augkit import fields as F
from augkit.errors import ConfigError
from augkit.sources.accounting import Account, Omission, account_for_strays
from augkit.sources.alignment import Frame, check_orientation
from augkit.sources.base import IndexedSource
from augkit.sources.packed import PackedStrings
from augkit.storage.files import Location, is_remote
from augkit.storage.listing import (
    ANY_SUFFIX,
    IMAGE_SUFFIXES,
    join,
    locate,
    nearest_name,
    no_images,
    stem,
    walk,
)
from augkit.storage.text import Classes, TextFiles, class_names
from augkit.terminal import track

_LONE_MASK = Omission("masks that no image takes", "Add their images, or name each like its image.")
_OTHER_SUFFIX = Omission("images whose names lack image_suffix", "Rename those that should be read.")


def mask_folder(
    root: Location,
    *,
    images: Location = "images",
    masks: Location = "masks",
    image_suffix: str = "",
    mask_suffix: str = "",
    fill: int = 0,
    classes: Classes | None = None,
    orientation: str | None = None,
    encoding: str | None = None,
) -> "MaskFolder":
    """Pairs of `image` and `mask`, from two folders under `root`.

    Files are paired by their path in the folder, without the extension and without `image_suffix` or
    `mask_suffix`. `fill` is the mask's value where a step adds a border. `orientation` says whether the
    masks of images with an EXIF orientation fit them "upright" or as "stored".
    `encoding` is that of a `classes` file which is not Unicode.
    """
    check_orientation(orientation)
    root = locate(root, "root", "folder")
    text, account = TextFiles(encoding), Account(root)
    folders = _folder(root, images, "images"), _folder(root, masks, "masks")
    image_suffix, mask_suffix = str(image_suffix), str(mask_suffix)
    if folders[0] == folders[1] and image_suffix == mask_suffix:
        raise ConfigError("images and masks are one folder. Tell them apart, as with mask_suffix='_mask'.")
    image_names = _by_key(folders[0], image_suffix, folders[1], mask_suffix)
    mask_names = _by_key(folders[1], mask_suffix, folders[0], image_suffix)
    if missing := [key for key in image_names if key not in mask_names]:
        near = nearest_name(missing[0], mask_names)
        hint = f" (the nearest is {mask_names[near]!r})" if near else ""
        raise ConfigError(
            f"{len(missing)} of {len(image_names)} images have no mask in {folders[1]}, such as "
            f"{image_names[missing[0]]!r}{hint}. Add the masks, or give the endings in which their names "
            "differ as image_suffix and mask_suffix."
        )
    _account_for_files(account, folders, image_names, mask_names)
    if folders == (f"{root}/images", f"{root}/masks"):  # beside folders of other names may lie other splits
        account_for_strays(account, root, folders, [*image_names.values(), *mask_names.values()])
    names = PackedStrings(image_names.values()), PackedStrings(mask_names[key] for key in image_names)
    listed = None if classes is None else class_names(classes, text, ids=True)
    return account.close(MaskFolder(folders, names, fill, listed, orientation))


class MaskFolder(IndexedSource):
    def __init__(
        self,
        folders: tuple[str, str],
        names: tuple[PackedStrings, PackedStrings],
        fill: int,
        classes: tuple[str, ...] | None,
        orientation: str | None,
    ) -> None:
        self._image_folder, self._mask_folder = folders
        self._images, self._masks = names
        self._orientation = orientation
        self.fields = {"image": F.Image(), "mask": F.Mask(fill=fill)}
        self.classes = classes

    def __len__(self) -> int:
        return len(self._images)

    def _read(self, index: int) -> dict[str, Any]:
        frame = Frame(self.describe(index), self._orientation)
        return frame.sample({"mask": frame.open_mask(f"{self._mask_folder}/{self._masks[index]}")})

    def describe(self, index: int) -> str:
        return f"{self._image_folder}/{self._images[index]}"


def _folder(root: str, given: Location, argument: str) -> str:
    relative = isinstance(given, str | os.PathLike) and not is_remote(given)
    return locate(join(root, os.fspath(given)) if relative else given, argument, "folder")


def _account_for_files(
    account: Account, folders: tuple[str, str], images: dict[str, str], masks: dict[str, str]
) -> None:
    """Masks with another suffix are other kinds of mask, as Cityscapes has, and are not counted."""
    image_folder, mask_folder = folders
    for key, name in masks.items():
        if key not in images:
            account.add(_LONE_MASK, f"{mask_folder}/{name}")
    used = {f"{image_folder}/{name}" for name in images.values()}
    used.update(f"{mask_folder}/{name}" for name in masks.values())
    for path in sorted(
        {f"{folder}/{name}" for folder in folders for name in walk(folder, ANY_SUFFIX)} - used
    ):
        if not path.lower().endswith(IMAGE_SUFFIXES):
            account.add_if_picture(path)
        elif not path.startswith(f"{mask_folder}/"):
            account.add(_OTHER_SUFFIX, path)


def _by_key(folder: str, suffix: str, other_folder: str, other_suffix: str) -> dict[str, str]:
    """The files of one kind by the name that pairs them. The other kind may lie among or under them."""
    shares_folder = folder == other_folder and len(other_suffix) > len(suffix)
    found: dict[str, str] = {}
    for name in track(walk(folder), "Listing images"):
        nested = len(other_folder) > len(folder) and f"{folder}/{name}".startswith(f"{other_folder}/")
        if nested or not stem(name).endswith(suffix) or (shares_folder and stem(name).endswith(other_suffix)):
            continue
        if (twin := found.setdefault(stem(name).removesuffix(suffix), name)) != name:
            raise ConfigError(
                f"{folder} has both {twin!r} and {name!r}, so the pair is ambiguous. Remove one."
            )
    if not found:
        raise ConfigError(f"No name in {folder} ends in {suffix!r}.") if suffix else no_images(folder)
    return found
