"""Take a source through a Hydra recipe into a TF dataset. Print the graph and the speed, and draw samples.

python examples/demo.py
python examples/demo.py pipeline=yolo
python examples/demo.py source=image_folder source.root=path/to/photos
"""

import os
import time
from itertools import islice

import hydra
from hydra.utils import instantiate
from omegaconf import DictConfig

import augkit as ak
from augkit.drawing import contact_sheet, draw

# TensorFlow logs even the lack of a GPU as an error. Real failures are raised, or are fatal, and still show.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN announces itself at any log level, and the demo gives it nothing to compute.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

EPOCHS = 5  # the first ones also compile or load kernels
SHOWN = 6  # samples in the picture
DRAWS = 3  # of each


@hydra.main(version_base="1.3", config_path=".", config_name="demo")
def main(config: DictConfig) -> None:
    source, pipeline = instantiate(config.source), instantiate(config.pipeline)
    # Held in memory, so that the figure is the pipeline's and not that of painting shapes.
    samples = list(islice(source, config.samples))
    fields = dict(source.fields or {}) | dict(pipeline.fields or {})
    pipeline = instantiate(config.pipeline, fields=fields, _convert_="all")
    graph = pipeline.trace(samples[0])
    print(graph)

    dataset = ak.Loader(samples, pipeline, batch_size=config.batch_size, shuffle=True).to_tf()
    print(f"\ntf.data.Dataset of {len(dataset)} batches:")
    for name, spec in dataset.element_spec.items():
        print(f"  {name}: {spec.dtype.name} {spec.shape}")
    seconds = []
    for _ in range(EPOCHS):
        start = time.perf_counter()
        for _ in dataset:
            pass
        seconds.append(time.perf_counter() - start)
    print(f"\nThroughput: {len(samples) / min(seconds):,.0f} images a second, in the best of {EPOCHS} epochs")

    shown, outputs = samples[:SHOWN], {name: node.type.field for name, node in graph.outputs.items()}
    pictures = [draw(ak.Pipeline([], fields=fields)(sample), fields, source.classes) for sample in shown]
    for epoch in range(DRAWS):
        batch = pipeline.batch(shown, indices=range(len(shown)), epoch=epoch)
        rows = ({name: values[row] for name, values in batch.items()} for row in range(len(shown)))
        pictures += [draw(row, outputs, source.classes) for row in rows]
    for picture in pictures:
        picture.thumbnail((pictures[-1].width, pictures[-1].width))
    contact_sheet(pictures, columns=len(shown)).save(config.picture)
    print(f"Wrote {config.picture}: the sources on top, and {DRAWS} draws of each below.")


if __name__ == "__main__":
    main()
