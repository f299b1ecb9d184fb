import io
import re
import signal
import sys

import pytest
from PIL import Image

import augkit as ak
from augkit.cli import advice, profiling
from augkit.engine.running.decoding import apart_from_kernels
from tests.cli.projects import SMALL, write_coco
from tests.loader.samples import picture, png


def test_it_reports_each_variant_and_restores_the_timer(augkit):
    handler = signal.getsignal(signal.SIGALRM)
    status, out, _ = augkit(
        f"bench -m {SMALL} pipeline.steps.flip.p=0,1 --seconds 0 --batch-size 5 --threads 1"
    )
    assert status == 0 and out.count("samples/s with threads=1, batch_size=5") == 2
    assert all(len(re.findall(rf"^{part} .*%", out, re.MULTILINE)) == 2 for part in profiling.PARTS)
    assert re.search(r"^pipeline.steps.flip.p=1 +[\d,]+$", out, re.MULTILINE)
    assert signal.getsignal(signal.SIGALRM) is handler and signal.getitimer(signal.ITIMER_REAL) == (0, 0)


@pytest.mark.parametrize(("flat", "reader"), [(True, "FlatBinder.__call__"), (False, "JpegBatch.read")])
def test_every_part_is_found_where_the_work_is(augkit, flat, reader):
    """The parts go by module names, so this fails when a module moves."""
    write_coco([[[5, 5, 20, 20]]])
    seen = {}

    @ak.custom_op
    def own(image):
        return image

    def watch(frame, event, argument):
        for name in (frame.f_code.co_name, frame.f_code.co_qualname):
            seen.setdefault(name, set()).add(profiling.part_of(frame))

    steps = [lambda x: {**x, "image": own(x["image"])}, ak.augmentations.resize(size=(8, 8))]
    source = ak.sources.coco("coco.json")
    if not flat:
        source._flat = None
    loader = ak.Loader(source, ak.Pipeline(steps), batch_size=1, threads=0)
    list(loader)
    sys.setprofile(watch)
    try:
        with apart_from_kernels():
            list(loader)
    finally:
        sys.setprofile(None)
    assert "run_supplied" not in seen
    assert seen[reader] == {"reading"} and seen["decode_jpegs"] == {"decoding"}
    assert seen["plan_batch"] == {"planning"} and seen["own"] == {"host ops"} and "kernels" in seen["run"]


def test_it_names_the_decoders_that_ran():
    Image.fromarray(picture(0, (16, 16))).save(jpeg := io.BytesIO(), "JPEG")
    Image.new("CMYK", (16, 16)).save(declined := io.BytesIO(), "JPEG")

    def decoders(*images):
        return advice.decoders(ak.Loader(list(images), ak.Pipeline([]), batch_size=4, threads=0))

    decoders(jpeg.getvalue())  # the decoder tests itself when it is first used
    assert decoders(*[jpeg.getvalue()] * 3, png(picture(0))) == (
        "libjpeg-turbo with augkit's Huffman decoder (75%), Pillow (25%)"
    )
    assert decoders(declined.getvalue()) == "Pillow (100%)"
    assert decoders(picture(0)).startswith("none")


@pytest.mark.parametrize(
    ("threads", "processes", "expected"),
    [
        ({1: 100, 4: 380}, {}, "threads keep all 4 CPUs busy"),
        ({1: 100, 4: 110, 8: 105}, {4: 352}, "processes would help: workers=processes, threads=4 is 3.2×"),
        ({1: 100, 4: 300, 8: 450}, {4: 290}, "more threads would help: threads=8 is 1.5×"),
        ({1: 100, 4: 50, 8: 40}, {4: 60}, "fewer threads would help"),
        ({1: 100, 4: 110, 8: 105}, {4: 115}, "nothing that was tried is clearly faster"),
    ],
)
def test_the_advice_follows_the_rates(threads, processes, expected):
    rates = {advice.Workers("threads", count): rate for count, rate in threads.items()}
    rates |= {advice.Workers("processes", count): rate for count, rate in processes.items()}
    assert advice.verdict(rates, advice.Workers("threads", 4), 4).startswith(expected)


@pytest.mark.parametrize(
    ("on_four", "batches", "blamed"),
    [(110, 15, True), (110, 16, False), (110, 0, False), (110, None, False), (380, 4, False)],
)
def test_only_a_short_epoch_that_does_not_scale_is_blamed(on_four, batches, blamed):
    rates = {advice.Workers("threads", 1): 100, advice.Workers("threads", 4): on_four}
    assert bool(advice.short_epoch(rates, batches, 4)) == blamed


def test_it_says_that_one_batch_cannot_keep_two_cpus_busy(augkit, monkeypatch):
    monkeypatch.setattr("augkit.cli.bench.local_share", lambda: (2, 1))
    monkeypatch.setattr("augkit.cli.bench._measure", lambda loader, seconds: (1.0, 100, 1.0))
    status, out, _ = augkit(f"bench {SMALL} source.count=5 --seconds 0.01 --batch-size 5")
    assert status == 0 and "an epoch has only 1 batch, too few to keep 2 CPUs busy" in out


def test_it_measures_other_workers(augkit, monkeypatch):
    monkeypatch.setattr("augkit.cli.bench.local_share", lambda: (1, 1))
    status, out, _ = augkit(f"bench {SMALL} --seconds 0.01 --batch-size 5")
    assert status == 0 and re.findall(r"^threads +(\d) +[\d,]+$", out, re.MULTILINE) == ["1", "2"]
    assert "decoder: " in out
