"""A classifier in Hydra and Lightning: a CSV -> a stratified split -> a run that survives being killed.

    python examples/classifier_lightning.py kill_at_step=7
    python examples/classifier_lightning.py

The second command goes on with the very batches that the first would have had. It needs Lightning, and
paints its own pictures unless `source.table` names a CSV of yours, with the columns `image` and `label`.
"""

import os
import signal
import zlib
from pathlib import Path

import hydra
import lightning as L
import numpy as np
import torch
from hydra.utils import instantiate
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint
from PIL import Image

import augkit as ak


def paint_table(path):
    """Noise with a tint that gives the class away. Blue pictures are rare."""
    rng, rows = np.random.default_rng(0), ["image,label"]
    path.parent.mkdir(parents=True, exist_ok=True)
    for number, channel in enumerate([0] * 25 + [1] * 20 + [2] * 5):
        pixels = rng.integers(0, 128, (48, 64, 3), dtype=np.uint8)
        pixels[..., channel] += 100
        Image.fromarray(pixels).save(path.parent / f"{number}.jpg")
        rows.append(f"{number}.jpg,{('red', 'green', 'blue')[channel]}")
    path.write_text("\n".join(rows))


class Data(L.LightningDataModule):
    def __init__(self, config):
        super().__init__()
        self.config = config
        # The split keeps a seed of its own, so that runs with other seeds validate on the same samples.
        self.train, self.validation = ak.sources.split(instantiate(config.source), [0.8, 0.2], stratify=True)

    def train_dataloader(self):
        return self.batches(self.train, self.config.pipeline, shuffle=True)

    def val_dataloader(self):
        return self.batches(self.validation, self.config.evaluation, shuffle=False)

    def batches(self, source, recipe, shuffle):
        options = {"batch_size": self.config.batch_size, "shuffle": shuffle, "shard": "auto"}
        return ak.Loader(source, instantiate(recipe), **options).to_torch(x="image", y="label")


class Classifier(L.LightningModule):
    def __init__(self, classes):
        super().__init__()
        pooled = [torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(8, classes)]
        self.layers = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), *pooled)

    def training_step(self, batch, number):
        images, labels = batch
        loss = torch.nn.functional.cross_entropy(self.layers(images), labels)
        checksum = zlib.crc32(images.cpu().numpy())
        print(f"step {self.global_step}: pixels {checksum:08x}, loss {loss.item():.5f}", flush=True)
        return loss

    def validation_step(self, batch, number):
        images, labels = batch
        self.log("accuracy", (self.layers(images).argmax(1) == labels).float().mean(), sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.05)


def train(config):
    """The accuracy on the validation split."""
    L.seed_everything(config.seed)
    folder = Path(config.folder)
    if Path(config.source.table) == folder / "labels.csv" and not (folder / "labels.csv").exists():
        paint_table(folder / "labels.csv")

    def kill(trainer, *_):
        if trainer.global_step == config.kill_at_step:
            os.kill(os.getpid(), signal.SIGKILL)

    saver = ModelCheckpoint(folder, every_n_train_steps=1, save_top_k=0, save_last=True)
    callbacks = [saver, LambdaCallback(on_train_batch_start=kill)]
    trainer = L.Trainer(
        max_epochs=config.epochs, callbacks=callbacks, logger=False, enable_progress_bar=False
    )
    data, last = Data(config), folder / "last.ckpt"
    model = Classifier(len(data.train.classes))
    trainer.fit(model, data, ckpt_path=last if last.exists() else None)
    return trainer.validate(model, data, verbose=False)[0]["accuracy"]


@hydra.main(version_base="1.3", config_path=".", config_name="classifier_lightning")
def main(config):
    print(f"accuracy: {train(config):.2f}")


if __name__ == "__main__":
    main()
