import json
from itertools import islice
from pathlib import Path

import pytest

import augkit as ak
from tests.loader.processes import run, started
from tests.loader.samples import column, encoded, numbered, plain, telling

PIPELINE = telling()
KINDS = {
    "sequence": {"source": numbered(11), "shuffle": True},
    "shard": {"source": numbered(11), "shuffle": True, "shard": (1, 2)},
    "weights": {"source": numbered(11), "weights": range(11)},
    "stream": {"source": lambda: iter(numbered(11)), "shuffle": True, "shuffle_buffer": 4},
    "skips": {"source": encoded(11, damaged={3, 4, 5}), "on_error": "skip", "drop_last": True},
}


def make(kind="sequence", **changes):
    return ak.Loader(**{"pipeline": PIPELINE, "batch_size": 3, **KINDS[kind], **changes})


@pytest.mark.filterwarnings("ignore:skipped sample")
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_resumes_after_any_batch(kind):
    loader = make(kind, prefetch=5)
    list(loader)
    states, batches = [loader.state_dict()], []
    for batch in loader:
        batches += plain([batch])
        states.append(loader.state_dict())
    following = plain(loader)
    for done, state in enumerate(states):
        resumed = make(kind, threads=1)
        resumed.load_state_dict(json.loads(json.dumps(state)))
        assert resumed.state_dict() == state
        assert plain(resumed) == batches[done:]
        assert plain(resumed) == following


@pytest.mark.parametrize("kind", ["sequence", "shard", "weights", "stream"])
def test_states_of_format_1_resume_where_they_did(kind):
    stored = json.loads((Path(__file__).parent / "states_format_1.json").read_text())[kind]
    loader = make(kind)
    loader.load_state_dict(stored["state"])
    assert [column(loader), column(loader)] == stored["orders"]


def stopped_after(count, loader):
    list(islice(loader, count))
    return loader.state_dict()


def test_set_epoch_keeps_the_place_only_in_the_resumed_epoch():
    for epoch, left in ((0, 2), (1, 4)):
        loader = make()
        loader.load_state_dict(stopped_after(2, make()))
        loader.set_epoch(epoch)
        assert len(list(loader)) == left


def test_one_rank_saves_for_all():
    resumed = make("shard")
    resumed.load_state_dict(stopped_after(1, make("shard", shard=(0, 2))))
    assert plain(resumed) == plain(make("shard"))[1:]


def test_an_unseeded_order_resumes():
    loader, resumed = (make(pipeline=telling(seed=None), source=numbered(30)) for _ in range(2))
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(loader.state_dict())
    assert column(resumed) == column(batches)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"batch_size": 4}, "batch_size was 3 and is 4"),
        ({"source": numbered(12)}, "length was 11 and is 12"),
        ({"seed": 1}, "seed was 0 and is 1"),
        ({"seed": 0, "pipeline": telling(seed=1)}, "pipeline_seed was 0 and is 1"),
        ({"shard": (0, 2)}, "shards was 1 and is 2"),
        ({"weights": [1] * 11}, "weights was None"),
    ],
)
def test_the_state_of_another_loader_is_refused(changes, message):
    with pytest.raises(ak.ConfigError, match=f"{message}.*set_epoch"):
        make(**changes).load_state_dict(stopped_after(1, make()))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "format 3.*Upgrade augkit"),
        ({"epoch": None}, "the state's epoch must be a whole number"),
        ({"batch": 5}, "an epoch has only 4"),
        ({"settings": {}}, "incomplete"),
    ],
)
def test_a_damaged_or_newer_state_is_refused(changes, message):
    loader = make()
    with pytest.raises(ak.ConfigError, match=message):
        loader.load_state_dict({**loader.state_dict(), **changes})
    with pytest.raises(ak.ConfigError, match="not a loader's state"):
        loader.load_state_dict({"model": {}})


def test_a_stream_that_ends_before_the_state_is_an_error():
    loader = make("stream", source=lambda: iter(numbered(3)))
    loader.load_state_dict(stopped_after(3, make("stream")))
    with pytest.raises(ak.DataError, match="ends after 1"):
        list(loader)


TRAINING = """
import json, sys, time
from pathlib import Path
import augkit as ak
from tests.loader.samples import numbered, plain, telling

loader = ak.Loader(numbered(11), telling(), batch_size=3, shuffle=True)
file = Path(sys.argv[1])
is_resumed = file.exists()
if is_resumed:
    loader.load_state_dict(json.loads(file.read_text()))
for epoch in range(loader.state_dict()["epoch"], 3):
    loader.set_epoch(epoch)
    for step, batch in enumerate(loader):
        file.write_text(json.dumps(loader.state_dict()))
        print(json.dumps(plain([batch])[0]), flush=True)
        if (epoch, step) == (1, 1) and not is_resumed:
            time.sleep(600)
"""


def test_a_run_killed_in_mid_epoch_gives_the_same_remaining_batches(tmp_path):
    with started("-c", TRAINING, tmp_path / "state.json") as process:
        lines = [process.stdout.readline() for _ in range(6)]
        process.kill()
    lines += run("-c", TRAINING, tmp_path / "state.json").splitlines()
    loader = make()
    assert list(map(json.loads, lines)) == plain(loader) + plain(loader) + plain(loader)
