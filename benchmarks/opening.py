"""How the time and memory to open a dataset grow with its size.

    python benchmarks/opening.py [--files 1000000] [--images 120000]

Makes a folder of empty image files and a COCO file in a temporary folder, at a quarter of the size and in
full, and opens each in a fresh process. Growth is linear when the cost of an item stays the same.
The files are in the page cache, so a cold disk or a network filesystem is slower.
"""

import argparse
import json
import pickle
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from augkit import sources
from augkit.terminal import track

CLASSES = 80
OBJECTS, VERTICES = 7, 24  # for each image and each polygon: about what COCO's training set has


def write_folder(root: Path, count: int) -> None:
    for label in range(CLASSES):
        (root / f"class{label:02}").mkdir()
    for index in track(range(count), "Writing files"):
        (root / f"class{index % CLASSES:02}" / f"{index:012}.jpg").touch()


def random_object(rng: random.Random) -> str:
    """A polygon and its box, as members of a JSON object."""
    points = [round(rng.uniform(0, 480), 2) for _ in range(2 * VERTICES)]
    xs, ys = points[::2], points[1::2]
    box = [min(xs), min(ys), round(max(xs) - min(xs), 2), round(max(ys) - min(ys), 2)]
    return json.dumps({"iscrowd": 0, "bbox": box, "segmentation": [points]})[1:-1]


def write_coco(root: Path, count: int) -> None:
    rng = random.Random(0)
    objects = [random_object(rng) for _ in range(100)]
    (root / f"{0:012}.jpg").touch()  # opening looks for one image, to find their folder
    with (root / "instances.json").open("w") as file:
        file.write(
            f'{{"categories": {json.dumps([{"id": n, "name": str(n)} for n in range(CLASSES)])}, "images": ['
        )
        for index in range(count):
            image = {"id": index, "file_name": f"{index:012}.jpg", "height": 480, "width": 640}
            file.write("," * (index > 0) + json.dumps(image))
        file.write('], "annotations": [')
        for index in track(range(count * OBJECTS), "Writing annotations", "objects"):
            item = {"id": index, "image_id": rng.randrange(count), "category_id": index % CLASSES}
            file.write(f"{',' * (index > 0)}{json.dumps(item)[:-1]}, {rng.choice(objects)}}}")
        file.write("]}")


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(name: str, path: Path, options: dict[str, bool]) -> tuple[int, float, int, int]:
    """The source's length, the seconds and the peak memory that opening took, and the bytes it keeps."""
    before, start = peak_memory(), time.perf_counter()
    source = getattr(sources, name)(path, **options)
    seconds, peak = time.perf_counter() - start, peak_memory() - before
    return len(source), seconds, peak, len(pickle.dumps(source))


def report(name: str, path: Path, **options: bool) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        count, seconds, peak, kept = pool.submit(measure, name, path, options).result()
    title = ", ".join([name, *options])
    print(
        f"| {title} | {count:,} | {seconds:.2f} | {1e6 * seconds / count:.1f} | {peak / 1e6:.0f} "
        f"| {kept / 1e6:.1f} | {kept / count:.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=1_000_000, help="files in the larger folder")
    parser.add_argument("--images", type=int, default=120_000, help="images in the larger COCO file")
    arguments = parser.parse_args()
    if min(arguments.files, arguments.images) < 4:
        parser.error("the sizes must be 4 or more")
    print("| source | images | seconds | µs an image | peak MB | kept MB | kept bytes an image |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for count in (arguments.files // 4, arguments.files):
        with tempfile.TemporaryDirectory() as folder:
            write_folder(Path(folder), count)
            report("image_folder", Path(folder))
    for count in (arguments.images // 4, arguments.images):
        with tempfile.TemporaryDirectory() as folder:
            write_coco(Path(folder), count)
            report("coco", Path(folder) / "instances.json")
            report("coco", Path(folder) / "instances.json", masks=True)


if __name__ == "__main__":
    main()
