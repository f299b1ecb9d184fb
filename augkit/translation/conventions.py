"""Pipelines that take and return samples as another library does, also once they are saved and loaded."""

import os
from typing import Any, ClassVar

from augkit.loading import LoadedPipeline
from augkit.pipeline import Pipeline
from augkit.saving import file


class TranslatedPipeline(Pipeline):
    package: ClassVar[str]

    def _marks(self) -> set[str]:
        """The steps that bear on the form of samples. A saved graph does not tell them."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str], *, example: Any) -> None:
        settings = self._setup.key, self.seed, self.size, self.epochs
        file.write(path, file.Saved(self.trace(example), *settings, (self.package, *sorted(self._marks()))))

    def to_config(self) -> dict[str, Any]:
        return super().to_config() | {"_target_": f"{type(self).__module__}.{type(self).__name__}"}


class LoadedTranslation(LoadedPipeline):
    """It goes ahead of a library's `TranslatedPipeline` among a class's bases."""

    def _marks(self) -> set[str]:
        return set(self._saved.conventions[1:])
