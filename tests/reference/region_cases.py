"""A step with each primitive of `augkit.ops.regions`."""

import augkit as ak
from augkit.ops import regions


def with_regions(sample):
    numbered = regions.connected_regions(sample["mask"])
    found = {
        "regions": numbered,
        "pixels": regions.region_pixels(numbered, draws=ak.random.uniform(shape=(numbered.max(), 2))),
        "filled": regions.fill_rectangles(ak.random.uniform(0, 9, shape=(6, 4)), size=(8, 7)),
        "blocks": regions.block_mask(
            ak.random.uniform(shape=(40, 4)), size=(8, 7), count=20, least=4, aspect=0.3
        ),
    }
    return {key: ak.ops.declare(value, ak.Value()) for key, value in found.items()}
