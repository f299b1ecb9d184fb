"""The samplers that pick the nearest pixel."""

from augkit.backends.cpu.task import SAMPLER, buffer_at, load_pixels, task_at
from augkit.native.jit import compiled
from augkit.native.memory import Address


@compiled(SAMPLER)
def sample_nearest(address: Address) -> None:
    task = task_at(address, 0)
    for row in range(task.rows):
        values = task.values + 4 * row * task.width * task.channels
        load_pixels(task, buffer_at(task.source, 0), task.left, task.top + row, task.width, values)
