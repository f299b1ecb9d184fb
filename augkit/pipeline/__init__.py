"""The public class, and the way of a batch through its graphs."""

from augkit.pipeline.pipeline import Pipeline

__all__ = ["Pipeline"]
