"""With the real trainer, and no hook in the module. What is expected comes from a loader in a plain loop."""

import json
import sys
from itertools import islice

import lightning as L
import pytest
import torch
from lightning.pytorch.callbacks import Callback, ModelCheckpoint

import augkit as ak
from tests.loader.processes import run_together
from tests.loader.samples import numbered, telling

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")
PIPELINE = telling()
EPOCHS, STEPS = 3, 3
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}


def make(count=4 * STEPS, sized=True, **options):
    source = numbered(count) if sized else lambda: iter(numbered(count))
    return ak.Loader(source, PIPELINE, batch_size=4, shuffle=True, threads=0, **options).to_torch()


def told(batch):
    return [batch[key].tolist() for key in ("label", "draw", "epoch")]


def plain_loop(batches, epochs=EPOCHS, steps=None):
    return [told(batch) for _ in range(epochs) for batch in islice(batches, steps)]


class Module(L.LightningModule):
    def __init__(self, make=make):
        super().__init__()
        self.weight, self.make = torch.nn.Parameter(torch.zeros(())), make
        self.trained, self.validated = [], []

    def train_dataloader(self):
        return self.make()

    def training_step(self, batch, number):
        self.trained.append([told(one) for one in batch] if isinstance(batch, list) else told(batch))
        return self.weight * 1

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


class Validating(Module):
    def val_dataloader(self):
        return make(8)

    def validation_step(self, batch, number):
        self.validated.append((self.current_epoch, batch["epoch"][0].item()))


def fit(module, *callbacks, checkpoint=None, **options):
    saves = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
    options = {"max_epochs": EPOCHS, "enable_checkpointing": saves, **QUIET, **options}
    L.Trainer(callbacks=list(callbacks), **options).fit(module, ckpt_path=checkpoint)
    return module


def savers(folder):
    """After each step, each validation and each epoch."""
    moments = {
        "step": {"every_n_train_steps": 1},
        "validation": {"save_on_train_epoch_end": False},
        "epoch": {"save_on_train_epoch_end": True},
    }
    return [
        type(name, (ModelCheckpoint,), {})(folder, filename=name + "-{step}", save_top_k=-1, **options)
        for name, options in moments.items()
    ]


@pytest.mark.parametrize(
    ("kind", "sized", "options"),
    [
        (Module, True, {}),
        (Module, True, {"max_steps": EPOCHS * STEPS, "max_epochs": -1}),
        (Module, True, {"limit_train_batches": 2}),
        (Validating, True, {"reload_dataloaders_every_n_epochs": 1}),
        (Validating, True, {"val_check_interval": 2}),
        (Validating, False, {}),
        (Module, False, {"max_steps": EPOCHS * STEPS, "max_epochs": -1}),
        (Module, False, {"reload_dataloaders_every_n_epochs": 1}),
    ],
)
def test_a_run_resumes_from_each_of_its_checkpoints(tmp_path, kind, sized, options):
    expected = plain_loop(make(sized=sized), steps=options.get("limit_train_batches"))
    whole = fit(kind(lambda: make(sized=sized)), *savers(tmp_path), **options)
    assert whole.trained == expected
    assert {epoch for epoch, _ in whole.validated} == (set(range(EPOCHS)) if kind is Validating else set())
    checkpoints = {path: int(path.stem.partition("=")[2]) for path in tmp_path.glob("*.ckpt")}
    assert len(checkpoints) >= len(expected) + EPOCHS
    for path, step in sorted(checkpoints.items()):
        if step < len(expected):
            resumed = fit(kind(lambda: make(sized=sized)), checkpoint=path, **options)
            assert resumed.trained == expected[step:], path.name
            assert all(trainers == loaders for trainers, loaders in whole.validated + resumed.validated)


@pytest.mark.parametrize("first", ["step-step=2", "step-step=3", "epoch-step=3"])
@pytest.mark.parametrize("options", [{}, {"max_steps": EPOCHS * STEPS, "max_epochs": -1}])
def test_a_resumed_run_resumes_again(tmp_path, first, options):
    whole = fit(Module(), *savers(tmp_path / "a"), **options).trained
    fit(Module(), *savers(tmp_path / "b"), checkpoint=tmp_path / "a" / f"{first}.ckpt", **options)
    for name, step in [("step-step=4", 4), ("epoch-step=6", 6), ("step-step=7", 7)]:
        again = fit(Module(), checkpoint=tmp_path / "b" / f"{name}.ckpt", **options).trained
        assert again == whole[step:], name


@pytest.mark.parametrize("step", [3, 4, 5])
def test_a_step_that_failed_gets_its_batch_again(tmp_path, step):
    class Failing(Callback):
        def on_before_backward(self, trainer, module, loss):
            if trainer.global_step == step:
                raise RuntimeError("out of memory")

        def on_exception(self, trainer, module, exception):
            trainer.save_checkpoint(tmp_path / "failed.ckpt")

    with pytest.raises(RuntimeError, match="out of memory"):
        fit(Module(), Failing())
    assert fit(Module(), checkpoint=tmp_path / "failed.ckpt").trained == plain_loop(make())[step:]


def test_a_shorter_loader_beside_a_longer_one_never_repeats_a_batch(tmp_path):
    def both():
        return [make(), make(8)]

    whole = fit(Module(both), *savers(tmp_path)).trained
    assert [longer for longer, _ in whole] == plain_loop(make())
    assert len({str(shorter) for _, shorter in whole}) == EPOCHS * STEPS
    assert fit(Module(both), checkpoint=tmp_path / "step-step=4.ckpt").trained == whole[4:]


def test_peeks_use_up_nothing_and_an_epoch_that_the_user_sets_wins():
    class Peeking(Callback):
        def on_train_epoch_end(self, trainer, module):
            next(iter(batches))

    batches = make()
    next(iter(batches))
    assert fit(Module(lambda: batches), Peeking()).trained == plain_loop(make())
    batches.set_epoch(2)
    assert fit(Module(lambda: batches)).trained == plain_loop(make(), 2 + EPOCHS)[2 * STEPS :]


def test_two_ddp_processes_resume(tmp_path):
    variables = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "FOLDER": str(tmp_path)}
    ranks = run_together(["-m", __name__], [{**variables, "LOCAL_RANK": str(rank)} for rank in range(2)])
    for rank, seen in enumerate(ranks):
        expected = plain_loop(make(8 * STEPS, shard=(rank, 2)))
        assert seen["whole"] == expected
        assert seen["resumed"] == [expected[4:], expected[6:], expected[3:]]
        assert seen["warning"].startswith("the trainer has 2 ranks, but this loader is not sharded")


def ddp_rank():
    import os
    from pathlib import Path

    folder, rank = Path(os.environ["FOLDER"]), int(os.environ["LOCAL_RANK"])
    # They meet in a file. Lightning's own store would listen on every interface.
    torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)

    def run(*callbacks, shard="auto", **options):
        module = Validating(lambda: make(8 * STEPS, shard=shard))
        return fit(module, *callbacks, strategy="ddp", devices=2, **options).trained

    whole = run(*savers(folder))
    resumed = [
        run(checkpoint=folder / f"{name}.ckpt") for name in ("step-step=4", "step-step=6", "epoch-step=3")
    ]
    with pytest.warns(UserWarning, match="not sharded") as caught:
        run(shard=None, max_steps=1)
    (warning,) = [str(one.message) for one in caught if "not sharded" in str(one.message)]
    print(json.dumps({"whole": whole, "resumed": resumed, "warning": warning}))


if __name__ == "__main__":
    ddp_rank()
