"""The public class, and the way of a batch through its graphs."""

from augkit.pipeline.pipeline import Pipeline, setup_of

__all__ = ["Pipeline", "setup_of"]
