"""The catalogue of augmentations, a file per family. Each family lists its own in `__all__`."""

# ruff: noqa: F403
from augkit.augmentations.color import *
from augkit.augmentations.containers import *
from augkit.augmentations.conversions import *
from augkit.augmentations.crops import *
from augkit.augmentations.distortions import *
from augkit.augmentations.filters import *
from augkit.augmentations.fitted_warps import *
from augkit.augmentations.flips import *
from augkit.augmentations.framing import *
from augkit.augmentations.guided_crops import *
from augkit.augmentations.jitter import *
from augkit.augmentations.meshes import *
from augkit.augmentations.mixing import *
from augkit.augmentations.noise import *
from augkit.augmentations.object_crops import *
from augkit.augmentations.occlusion import *
from augkit.augmentations.padding import *
from augkit.augmentations.policies import *
from augkit.augmentations.resizing import *
from augkit.augmentations.targets import *
from augkit.augmentations.warps import *
