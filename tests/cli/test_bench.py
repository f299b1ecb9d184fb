import re
import signal
import sys

import augkit as ak
from augkit.cli import profiling
from tests.cli.projects import SMALL, write_coco


def test_it_reports_each_variant_and_restores_the_timer(augkit):
    handler = signal.getsignal(signal.SIGALRM)
    status, out, _ = augkit(
        f"bench -m {SMALL} pipeline.steps.flip.p=0,1 --seconds 0 --batch-size 5 --threads 1"
    )
    assert status == 0 and out.count("samples/s with threads=1, batch_size=5") == 2
    assert all(len(re.findall(rf"^{part} .*%", out, re.MULTILINE)) == 2 for part in profiling.PARTS)
    assert re.search(r"^pipeline.steps.flip.p=1 +[\d,]+$", out, re.MULTILINE)
    assert signal.getsignal(signal.SIGALRM) is handler and signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_every_part_is_found_where_the_work_is(augkit):
    """The parts go by module names, so this fails when a module moves."""
    write_coco([[[5, 5, 20, 20]]])
    seen = {}

    @ak.custom_op
    def own(image):
        return image

    def watch(frame, event, argument):
        seen.setdefault(frame.f_code.co_name, set()).add(profiling.part_of(frame))

    steps = [lambda x: {**x, "image": own(x["image"])}, ak.augmentations.resize(size=(8, 8))]
    loader = ak.Loader(ak.sources.coco("coco.json"), ak.Pipeline(steps), batch_size=1, threads=0)
    list(loader)
    sys.setprofile(watch)
    try:
        list(loader)
    finally:
        sys.setprofile(None)
    assert seen["read_file"] == {"reading"} and "decoding" in seen["decode"]
    assert seen["plan_batch"] == {"planning"} and seen["own"] == {"host ops"} and "kernels" in seen["run"]
