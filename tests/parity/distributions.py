"""Whether two random transforms give results that are distributed alike."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from scipy.stats import ks_2samp

CHANCE = 1e-4  # of a false alarm, in one comparison. With fixed seeds, it is the same at each run
BLUR = 0.75  # levels out of 255: one library rounds where the other truncates


def statistics(image: np.ndarray, white: float = 255) -> dict[str, float]:
    """Numbers that tell pictures apart, of height × width × channels. Values are in levels out of 255."""
    pixels = np.atleast_3d(np.asarray(image, np.float32)) * (255 / white)
    gray, (height, width) = pixels.mean(axis=2), pixels.shape[:2]
    return {
        "height": height,
        "width": width,
        "mean": gray.mean(),
        "deviation": gray.std(),
        "first less last colour": (pixels[..., 0] - pixels[..., -1]).mean(),
        "colourfulness": pixels.std(axis=2).mean(),
        "left less right": gray[:, : width // 2 + 1].mean() - gray[:, width // 2 :].mean(),
        "top less bottom": gray[: height // 2 + 1].mean() - gray[height // 2 :].mean(),
        "detail": np.abs(np.diff(gray, axis=1, prepend=gray[:, :1])).mean(),
    }


def distance(first: Iterable[float], second: Iterable[float], blur: float = 0) -> float:
    """Kolmogorov and Smirnov's, where values within `blur` count as equal, so that ties do not inflate it."""
    first, second = np.asarray(list(first), float), np.asarray(list(second), float)
    return max(
        ks_2samp(one + blur, other, alternative="greater", method="asymp").statistic
        for one, other in ((first, second), (second, first))
    )


def assert_alike(
    ours: Iterable[Mapping[str, float]],
    theirs: Iterable[Mapping[str, float]],
    *,
    blur: float | Mapping[str, float] = BLUR,
) -> None:
    """Each item has one draw's numbers by name, as `statistics` gives them. `blur` may be given by name."""
    ours, theirs = list(ours), list(theirs)
    limit = np.sqrt(-np.log(CHANCE / 2) / 2 * (1 / len(ours) + 1 / len(theirs)))
    unlike = {}
    for name in theirs[0]:
        first, second = ([draw[name] for draw in draws] for draws in (ours, theirs))
        found = distance(first, second, blur.get(name, BLUR) if isinstance(blur, Mapping) else blur)
        if found > limit:
            unlike[name] = f"distance {found:.2f}, means {np.mean(first):.2f} and {np.mean(second):.2f}"
    assert not unlike, f"over {limit:.2f}: {unlike}"


def assert_same_chance(ours: Iterable[bool], theirs: Iterable[bool]) -> None:
    """The shares of true are within four standard errors."""
    first, second = np.array(list(ours), bool), np.array(list(theirs), bool)
    both = np.concatenate([first, second]).mean()
    error = np.sqrt(both * (1 - both) * (1 / len(first) + 1 / len(second)))
    assert abs(first.mean() - second.mean()) <= 4 * error, f"{first.mean():.3f} and {second.mean():.3f}"


def assert_same_pictures(
    ours: Callable[[int], np.ndarray],
    theirs: Callable[[int], np.ndarray],
    *,
    draws: int = 400,
    white: float = 255,
    blur: float | Mapping[str, float] = BLUR,
) -> None:
    """Each function gives a picture for a draw's number."""
    assert_alike(*([statistics(make(n), white) for n in range(draws)] for make in (ours, theirs)), blur=blur)
