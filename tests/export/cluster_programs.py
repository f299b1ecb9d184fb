"""What each process of a distributed test runs. It prints what it saw as JSON."""

import json
import os
import sys
import tempfile

import augkit as ak
from tests.loader.samples import column, encoded, numbered, telling, with_objects

LENGTH = 9  # two ranks get 5 and 4 samples, which is 3 and 2 batches


def sharded(source, **arguments):
    return ak.Loader(source, telling(), batch_size=2, shuffle=True, shard="auto", **arguments)


def seen(batches):
    return {"label": column(batches), "draw": column(batches, "draw")}


def ddp(meeting_file, rank):
    import torch

    torch.distributed.init_process_group("gloo", f"file://{meeting_file}", rank=int(rank), world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 1, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def train(batches):
        kept = []
        for batch in batches:
            optimizer.zero_grad()
            model(batch["image"] / 255).square().mean().backward()  # waits for the other rank
            optimizer.step()
            kept.append(batch)
        return seen(kept)

    batches = sharded(numbered(LENGTH)).to_torch()
    result = {
        "epochs": [train(batches), train(batches)],
        "skipping": train(sharded(encoded(LENGTH, damaged=range(1, 7)), on_error="skip").to_torch()),
        "evaluation": seen(list(sharded(numbered(LENGTH), even_shards=False))),
        "weights": model.module.weight.flatten().tolist(),
    }
    torch.distributed.destroy_process_group()
    return result


def multi_worker():
    import tensorflow as tf

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    dataset = strategy.distribute_datasets_from_function(lambda context: sharded(numbered(LENGTH)).to_tf())

    @tf.function
    def count(batch):
        return strategy.reduce("sum", strategy.run(lambda batch: tf.size(batch["label"]), (batch,)), None)

    epochs, counted = [], 0
    for _ in range(2):
        batches = list(dataset)
        counted += sum(int(count(batch)) for batch in batches)  # waits for the other worker
        epochs.append(seen([strategy.experimental_local_results(batch)[0] for batch in batches]))
    return {"epochs": epochs, "counted": counted}


def mirrored():
    import keras
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

    def make(source):
        return ak.Loader(source, telling(), batch_size=4, shuffle=True)

    # One thread in TensorFlow's pool must serve both the source and the export.
    source = tf.data.Dataset.from_generator(
        lambda: numbered(LENGTH), {"image": tf.uint8, "label": tf.int64}
    ).map(dict, num_parallel_calls=2)
    batches = strategy.experimental_distribute_dataset(make(source).to_tf())
    parts = [part for batch in batches for part in strategy.experimental_local_results(batch)]

    with strategy.scope():
        model = keras.Sequential([keras.Input(()), keras.layers.Reshape([1]), keras.layers.Dense(1)])
        epoch = keras.metrics.MeanMetricWrapper(lambda y, _: y, name="epoch")
        model.compile(loss="mse", metrics=[epoch])
    loader = make(numbered(8))
    dataset = loader.to_tf(x="draw", y="epoch")
    history = model.fit(dataset, initial_epoch=2, epochs=5, callbacks=[loader.keras_callback()], verbose=0)
    return {"epochs": [seen(parts)], "keras": history.history["epoch"]}


def ray_data():
    import ray

    from augkit.export.ray import augment

    def rows(dataset, index):
        return sorted(dataset.take_all(), key=lambda row: row[index])

    def failure(dataset):
        try:
            dataset.take_all()
        except Exception as error:
            return str(error)

    with tempfile.TemporaryDirectory() as folder:  # short, because Ray's socket paths lie in it
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=0,
            object_store_memory=100 * 2**20,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
        )
        try:
            table = ray.data.from_items([{**sample, "key": sample["label"]} for sample in encoded(LENGTH)])
            objects = [{"boxes": [[1.0, 1, 3, 3]] * n, "labels": [7] * n} for n in (1, 2, 0)]
            image, flip = encoded(1)[0]["image"], ak.Pipeline([ak.augmentations.horizontal_flip(p=1)])
            nested = ray.data.from_items(
                [{"key": n, "image": image, "objects": objects[n]} for n in range(3)]
            )
            return {
                "address": ray.util.get_node_ip_address(),
                "source": rows(augment(with_objects(LENGTH), telling(), epoch=1, batch_size=4), "id"),
                "table": rows(augment(table, telling(), index="key", epoch=1, batch_size=2), "key"),
                "nested": rows(augment(nested, flip, index="key", batch_size=2), "key"),
                "no_index": failure(augment(table, telling())),
                "damaged": failure(augment(encoded(3, damaged={2}), telling())),
            }
        finally:
            ray.shutdown()


if __name__ == "__main__":
    program = {"ddp": ddp, "multi_worker": multi_worker, "mirrored": mirrored, "ray_data": ray_data}
    result = program[sys.argv[1]](*json.loads(os.environ.get("ARGUMENTS", "[]")))
    print(json.dumps(result, default=lambda array: array.tolist()))
