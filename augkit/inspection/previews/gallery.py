"""A finished preview, and the forms in which it is shown."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from augkit.errors import ConfigError, DataError
from augkit.inspection.browsing import Browser
from augkit.inspection.previews.page import framed, make_page
from augkit.inspection.previews.sheet import make_sheet
from augkit.inspection.previews.variants import Subject, Variant
from augkit.loader.readers import Entry

FORMATS = (".html", ".png")


class Preview:
    """Samples beside their draws. In a notebook it shows itself as a page."""

    def __init__(
        self, subjects: Sequence[Subject], samples: int | Sequence[int], draws: int, epoch: int
    ) -> None:
        chosen: dict[int, tuple[Browser, list[Entry]]] = {}  # a stream may not give its samples twice
        for source in (subject.source for subject in subjects):
            if id(source) not in chosen:
                browser = Browser(source)
                entries = list(browser.spread(samples)) if isinstance(samples, int) else browser.at(samples)
                if not entries:
                    raise DataError("the source has no samples.")
                chosen[id(source)] = browser, entries
        self._epoch = epoch
        self._variants = [Variant(one, *chosen[id(one.source)], draws, epoch) for one in subjects]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a page that needs no other file (`.html`), or one picture (`.png`)."""
        if check_suffix(path) == ".png":
            make_sheet(self._variants).save(path, "PNG")
        else:
            Path(path).write_text(self._page, "utf-8")

    def _repr_html_(self) -> str:
        return framed(self._page)

    @cached_property
    def _page(self) -> str:
        for variant in self._variants:
            variant.add_stages()
        return make_page(self._variants, self._epoch)


def check_suffix(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise ConfigError(
            f"a preview is saved as {' or '.join(FORMATS)}, so {os.fspath(path)!r} will not do."
        )
    return suffix
