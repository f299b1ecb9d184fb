import os
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.sources.datasets import write, write_image

PROGRAM = """
import os, hydra
from augkit import sources

@hydra.main(version_base="1.3")
def main(config):
    print(os.path.basename(os.getcwd()))
    print(sources.image_folder("photos").describe(0))
    print(sources.arrays(image=["photos/a.png"])[0]["image"])
    print(len(sources.webdataset("shard-*.tar")))
    os.mkdir("photos")
    open("photos/made.png", "w").close()
    print(sources.image_folder("photos").describe(0))

main()
"""


def test_relative_paths_are_found_after_hydra_changes_folder(tmp_path):
    root = tmp_path / "launch [1]"
    image = write_image(root / "photos/a.png")
    with tarfile.open(root / "shard-0.tar", "w") as archive:
        archive.add(image, "a.png")
    run = subprocess.run(
        [sys.executable, write(root / "train.py", PROGRAM), "hydra.job.chdir=true", "hydra.run.dir=job"],
        cwd=root,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert run.stdout.splitlines() == ["job", str(image), str(image), "1", f"{root}/job/photos/made.png"], (
        run.stderr
    )
