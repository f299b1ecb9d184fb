"""Plans built by hand, in memory with guard zones."""

import numpy as np

from augkit.backends import cpu
from augkit.native.vectors import CACHE_LINE
from augkit.plan.tables import BUFFER, JOB, NONE, OP, PASS, Dtype, Interpolation, Plan, Sampler, Slot

GUARD = 256
CANARY = 0xFF  # NaN as a float, and white as an integer
DTYPES = {"uint8": Dtype.UINT8, "uint16": Dtype.UINT16, "float32": Dtype.FLOAT32, "float16": Dtype.FLOAT16}
IDENTITY = np.eye(3)


def picture(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.uniform(0, 255, shape).astype(dtype)
    return rng.integers(0, 255, shape).astype(dtype)


def frame_edges(matrix, height, width):
    """The source's frame as half-planes of the target, for an affine matrix."""
    x, y, one = np.asarray(matrix, float)
    return [edge / np.hypot(*edge[:2]) for edge in (x, width * one - x, y, height * one - y)]


def packed(effect):
    return effect.kernel.packed(effect.parameters)


class Builder:
    """Add buffers and passes, `end_job()` between jobs, then `run()` and read `arrays[buffer]`."""

    def __init__(self):
        self.jobs, self.passes, self.ops, self.buffers, self.numbers = [], [], [], [], []
        self.arrays = {}
        self._zones, self._dtypes = [], []
        self._job_start = (0, 0)

    def _buffer(self, slot, shape, dtype, needed=None):
        dtype = np.dtype(dtype)
        row = np.zeros((), BUFFER)
        row["height"], row["width"], row["channels"] = shape
        row["slot"], row["item_size"] = slot, dtype.itemsize
        row["dtype"] = DTYPES.get(dtype.name, Dtype.OTHER)
        self._dtypes.append(dtype)
        row["row_stride"] = shape[1] * shape[2] * dtype.itemsize
        row["needed"] = needed or (0, 0, shape[1], shape[0])
        self.buffers.append(row)
        return len(self.buffers) - 1

    def _allocate(self, shape, dtype, skew=16):
        """It begins `skew` bytes into a cache line."""
        size = np.prod(shape) * np.dtype(dtype).itemsize + 2 * GUARD
        memory = np.full(size + CACHE_LINE, CANARY, np.uint8)
        memory = memory[(skew - memory.ctypes.data) % CACHE_LINE :][:size]
        self._zones += [memory[:GUARD], memory[-GUARD:]]
        return memory[GUARD:-GUARD].view(dtype).reshape(shape)

    def source(self, array, needed=None):
        """An H×W×C array. Only its `needed` part is in memory."""
        index = self._buffer(Slot.SOURCE, array.shape, array.dtype, needed)
        left, top, right, bottom = self.buffers[index]["needed"].item()
        part = array[top:bottom, left:right]
        held = self.arrays[index] = self._allocate(part.shape, array.dtype)
        held[...] = part
        pixel = array.shape[2] * array.itemsize
        self.buffers[index]["row_stride"] = stride = (right - left) * pixel
        self.buffers[index]["address"] = held.ctypes.data - top * stride - left * pixel
        return index

    def output(self, shape, dtype, planar=False, skew=16):
        """`arrays[index]` is H×W×C, also where the memory is planar."""
        index = self._buffer(Slot.OUTPUT, shape, dtype)
        row = self.buffers[index]
        if planar:
            planes = self._allocate((shape[2], *shape[:2]), dtype, skew)
            row["plane_stride"], row["row_stride"] = planes.strides[:2]
            self.arrays[index] = planes.transpose(1, 2, 0)
        else:
            self.arrays[index] = self._allocate(shape, dtype, skew)
        row["address"] = self.arrays[index].ctypes.data
        return index

    def scratch(self, shape, dtype, slot=Slot.SCRATCH_A, needed=None):
        return self._buffer(slot, shape, dtype, needed)

    def table(self, size):
        return self._buffer(Slot.TABLE, (1, size, 1), "float32")

    def _add_numbers(self, values):
        self.numbers += list(np.ravel(values))
        return len(self.numbers) - np.size(values)

    def op(self, effect, operand=NONE, colors=3, peak=255.0):
        """For the `ops` of `add`."""
        return (effect.kernel.code, self._add_numbers(packed(effect)), operand, colors, peak)

    def add(
        self, sampler, source, target, *, ops=(), numbers=(), matrix=IDENTITY, edges=(), fill=0, **fields
    ):
        """A pass. `fields` are those of PASS; the region and the window are whole buffers by default."""
        origin, row = self.buffers[source], np.zeros((), PASS)
        defaults = {
            "operand": NONE,
            "region": self.buffers[target]["needed"],
            "window": (0, 0, origin["width"], origin["height"]),
            "interpolation": Interpolation.NEAREST if sampler <= Sampler.NEAREST else Interpolation.BILINEAR,
            "stretch_x": 1,
            "stretch_y": 1,
        }
        for name, value in (defaults | fields).items():
            row[name] = value
        row["sampler"], row["source"], row["target"] = sampler, source, target
        row["numbers"], row["matrix"] = self._add_numbers(numbers), np.ravel(matrix)
        row["first_op"], row["op_count"] = len(self.ops), len(ops)
        row["edge_count"], row["edges"][: 3 * len(edges)] = len(edges), np.ravel(edges)
        fills = np.broadcast_to(fill, int(origin["channels"]))
        raw = fills.astype(self._dtypes[source]).tobytes()
        row["fill"] = self._add_numbers(fills)
        row["fill_bytes"] = self._add_numbers(np.frombuffer(raw + bytes(-len(raw) % 8), np.float64))
        self.ops += ops
        self.passes.append(row)

    def end_job(self):
        passes, buffers = self._job_start
        self.jobs.append((passes, len(self.passes) - passes, buffers, len(self.buffers) - buffers, 0))
        self._job_start = (len(self.passes), len(self.buffers))

    def plan(self):
        if self._job_start[0] < len(self.passes):
            self.end_job()
        tables = zip((self.jobs, self.passes, self.ops, self.buffers), (JOB, PASS, OP, BUFFER), strict=True)
        return Plan(*(np.array(rows, dtype) for rows, dtype in tables), np.array(self.numbers, np.float64))

    def run(self, backend=None):
        """Run on the CPU, or with `backend(plan)`. Returns the plan."""
        plan = self.plan()
        (backend or cpu.run)(plan)
        assert all((zone == CANARY).all() for zone in self._zones), "a kernel wrote outside its buffer"
        return plan
