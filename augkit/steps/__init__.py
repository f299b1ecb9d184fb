"""Steps: augmentations, their parameters, and the ordered, named steps of a pipeline."""

from augkit.steps.building import build_steps, check_steps
from augkit.steps.decorator import REGISTRY, Augmentation, Step, augmentation
from augkit.steps.schedules import Schedule, schedule

__all__ = [
    "REGISTRY",
    "Augmentation",
    "Schedule",
    "Step",
    "augmentation",
    "build_steps",
    "check_steps",
    "schedule",
]
