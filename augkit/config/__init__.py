"""The Hydra side: config groups, fields from configs, and pipelines back to configs."""

from augkit.config.fields import build_fields
from augkit.config.groups import register
from augkit.config.targets import none, pipeline_to_config, registered

__all__ = ["build_fields", "none", "pipeline_to_config", "register", "registered"]
