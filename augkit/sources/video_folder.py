"""A folder of video files, with or without a folder for each class."""

from array import array
from collections.abc import Iterator

from augkit import fields as F
from augkit.errors import ConfigError, suggestion
from augkit.sources.accounting import Account, Omission
from augkit.sources.arguments import check_flags
from augkit.sources.image_folder import ImageFolder, folder_classes
from augkit.sources.packed import PackedStrings
from augkit.storage.files import Location
from augkit.storage.listing import ANY_SUFFIX, entries, locate, walk
from augkit.storage.text import Classes, TextFiles, class_names, clean_name, labels_by_name
from augkit.terminal import track

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".flv", ".wmv", ".ogv", ".3gp", ".mxf", ".y4m", ".gif"),
)
_NOTES = (".txt", ".csv", ".json", ".md", ".yaml", ".yml", ".xml")
_NO_VIDEO = Omission("files whose ending is not a video's", "Rename or convert those that are videos.")


def video_folder(
    root: Location, *, classes: Classes | None = None, labels: bool = True, encoding: str | None = None
) -> "VideoFolder":
    """The videos under `root`. If they lie in folders, each folder is a class and gives the `label`.

    Labels follow the folders' sorted names, or `classes`. With `labels=False`, folders mean nothing.
    `encoding` is that of a `classes` file which is not Unicode.
    """
    check_flags(labels=labels)
    root = locate(root, "root", "folder")
    account = Account(root)
    names = list(track(_videos(root, account), "Listing videos"))
    if not names:
        raise ConfigError(f"{root} holds no videos. Their names must end in {', '.join(VIDEO_SUFFIXES)}.")
    folders = [name.partition("/")[0] for name in names if "/" in name]
    if not (labels and folders):
        if classes is not None:
            raise ConfigError(f"classes needs labels=True and a folder of videos for each class in {root}.")
        return account.close(VideoFolder(root, PackedStrings(names)))
    if len(folders) < len(names):
        raise ConfigError(
            f"{root} has class folders such as {folders[0]!r}, and videos of no class such as {names[0]!r}. "
            "Move those into a class folder, or pass labels=False to read all videos without labels."
        )
    if classes is None:
        classes = folder_classes(root, entries(root)[0])
    known = class_names(classes, TextFiles(encoding), ids=False)
    label_of = labels_by_name(known)
    for folder in dict.fromkeys(folders):
        if clean_name(folder) not in label_of:
            raise ConfigError(f"classes lacks {root}/{folder}. {suggestion(folder, known)}")
    numbers = array("i", (label_of[clean_name(folder)] for folder in folders))
    return account.close(VideoFolder(root, PackedStrings(names), numbers, known))


def _videos(root: str, account: Account) -> Iterator[str]:
    for name in walk(root, ANY_SUFFIX):
        if name.lower().endswith(VIDEO_SUFFIXES):
            yield name
        elif not name.lower().endswith(_NOTES):
            account.add(_NO_VIDEO, name)


class VideoFolder(ImageFolder):
    _key, _field = "video", F.Frames()
