"""What `augkit bench` concludes: which decoder ran, and whether other workers would be faster."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from types import FrameType
from typing import NamedTuple

WORTHWHILE = 1.15  # a smaller gain may be noise
SCALING = 0.8  # of the ideal, from which threads count as using their CPUs
BATCHES = 4  # that are watched for their decoders
TURNS = 4  # batches for each CPU. With fewer, waiting for an epoch's last one can alone rule out SCALING

_OWN, _PILLOW, _TIFF = "libjpeg-turbo with augkit's Huffman decoder", "Pillow", "tifffile"
# By the module and the name of the function that makes one picture's pixels.
_DECODERS = {
    ("augkit.codecs.jpeg.libjpeg", "decode"): _OWN,
    ("augkit.codecs.jpeg.batch", "decode"): _OWN,  # this and the next two return how many
    ("augkit.engine.running.whole_jpegs", "decode_jpegs"): _OWN,
    ("augkit.engine.running.supplying", "run_supplied"): _OWN,
    ("augkit.codecs.pillow", "read_pixels"): _PILLOW,
    ("augkit.codecs.bands", "decode"): _TIFF,
}


class Workers(NamedTuple):
    kind: str
    count: int  # type: ignore[assignment]


def decoders(loader: Iterable[object]) -> str:
    """From the calls that a loader without threads makes. Training pays nothing for a count kept this way."""
    calls: Counter[str] = Counter()

    def watch(frame: FrameType, event: str, result: object) -> None:
        if event == "return" and result is not None:  # None from a decoder that declines
            name = _DECODERS.get((frame.f_globals.get("__name__", ""), frame.f_code.co_name))
            calls.update([name] * (result if isinstance(result, int) else 1) if name else [])

    previous = sys.getprofile()
    sys.setprofile(watch)
    try:
        for _ in islice(loader, BATCHES):
            pass
    finally:
        sys.setprofile(previous)
    if not calls:
        return "none of augkit's; the source gives its pictures decoded"
    text = ", ".join(f"{name} ({count / calls.total():.0%})" for name, count in calls.most_common())
    if os.environ.get("AUGKIT_JPEG") == "pillow":
        return f"{text}. AUGKIT_JPEG=pillow has turned the faster JPEG decoder off"
    return text


def scales(rates: Mapping[Workers, float], cpus: int) -> bool:
    return rates[Workers("threads", cpus)] >= SCALING * cpus * rates[Workers("threads", 1)]


def short_epoch(rates: Mapping[Workers, float], batches: int | None, cpus: int) -> str | None:
    """Why CPUs may have been idle whatever the workers. `batches` is None if an epoch has no length."""
    if scales(rates, cpus) or not batches or batches >= TURNS * cpus:
        return None
    return (
        f"an epoch has only {batches} batch{'es' if batches > 1 else ''}, too few to keep {cpus} CPUs busy: "
        "measure with more samples or a smaller --batch-size"
    )


def verdict(rates: Mapping[Workers, float], chosen: Workers, cpus: int) -> str:
    best = max(rates, key=rates.__getitem__)
    gain = rates[best] / rates[chosen]
    if gain >= WORTHWHILE:
        if best.kind != chosen.kind:
            return f"{best.kind} would help: workers={best.kind}, threads={best.count} is {gain:.1f}× as fast"
        direction = "more" if best.count > chosen.count else "fewer"
        return f"{direction} {best.kind} would help: threads={best.count} is {gain:.1f}× as fast"
    if cpus > 1 and scales(rates, cpus):
        return f"threads keep all {cpus} CPUs busy: more threads or processes would need more CPUs to help"
    return f"nothing that was tried is clearly faster on {cpus} CPU{'s' if cpus > 1 else ''}"
