"""The datasets, laid out in a scratch folder as each library wants them."""

import json
import tarfile
from collections import defaultdict
from pathlib import Path

from benchmarks.jobs import find_photos

BATCHES = {"imagenet": 32, "yolo": 16, "ssd": 16, "detr": 2, "lsj_copy_paste": 8}
# Ultralytics keeps the last eight batches' images decoded, so it would never decode a smaller dataset again.
COUNTS = {"yolo": 10 * BATCHES["yolo"], "ssd": 160, "detr": 160, "lsj_copy_paste": 48}


def lay_out(folder: Path, photos: str, annotations: str, images: str, times: int) -> None:
    """Each dataset is `times` as long as for a timed epoch."""
    found = find_photos(photos)
    whole_batches = found[: len(found) - len(found) % BATCHES["imagenet"]]  # DALI reads no others
    (folder / "photos" / "class").mkdir(parents=True)
    for number, photo in enumerate(whole_batches * times):
        (folder / "photos" / "class" / f"{number:06}.jpg").symlink_to(photo.resolve())
    with tarfile.open(folder / "photos.tar", "w", dereference=True) as archive:
        for file in photo_files(folder)[: len(whole_batches)]:
            archive.add(file, Path(file).name)
    _lay_out_coco(folder, json.loads(Path(annotations).read_bytes()), Path(images).resolve(), times)


def _lay_out_coco(folder: Path, coco: dict, images: Path, times: int) -> None:
    """The images that have objects, without crowds, and repeated until there are enough."""
    objects = defaultdict(list)
    for item in coco["annotations"]:
        if not item["iscrowd"]:
            objects[item["image_id"]].append(item)
    chosen = [image for image in coco["images"] if objects[image["id"]]]
    classes = {category["id"]: label for label, category in enumerate(coco["categories"])}
    result = {"categories": coco["categories"], "images": [], "annotations": []}
    (folder / "images").mkdir()
    (folder / "labels").mkdir()
    counts = {recipe: count * times for recipe, count in COUNTS.items()}
    for number in range(max(counts.values())):
        image, name = chosen[number % len(chosen)], f"{number:06}"
        (folder / "images" / f"{name}.jpg").symlink_to(images / image["file_name"])
        result["images"].append({**image, "id": number, "file_name": f"{name}.jpg"})
        rows = []
        for item in objects[image["id"]]:
            result["annotations"].append({**item, "id": len(result["annotations"]), "image_id": number})
            (x, y, w, h), width, height = item["bbox"], image["width"], image["height"]
            box = (x + w / 2) / width, (y + h / 2) / height, w / width, h / height
            rows.append(" ".join(map(str, [classes[item["category_id"]], *box])))
        (folder / "labels" / f"{name}.txt").write_text("\n".join(rows), encoding="utf-8")
    for recipe, count in counts.items():
        first = [item for item in result["annotations"] if item["image_id"] < count]
        part = {**result, "images": result["images"][:count], "annotations": first}
        (folder / f"{recipe}.json").write_text(json.dumps(part), encoding="utf-8")


def photo_files(folder: Path) -> list[str]:
    return sorted(map(str, (folder / "photos" / "class").iterdir()))
