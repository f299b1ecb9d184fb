"""Render objects' masks as patches: only where they can hold anything."""

import math

import numpy as np
from numba import int64, void

from augkit.engine.fusing.fuser import Target, fuse_plan
from augkit.engine.fusing.passes import buffer_at, header_at, job_at, pass_at, set_rect
from augkit.engine.geometry.patches import (
    PATCH_SIZE,
    patch_at,
    patches_of,
    set_bounds,
    shrink,
    taken_from,
)
from augkit.engine.planning import matrices
from augkit.engine.planning.arena import allocate
from augkit.engine.planning.records import NO_LINK, link_at, machine_at
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.render import run_plan
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, pointer
from augkit.plan.tables import NONE, Border, Sampler

_FAR = 1e12  # pixels


def render_patches(workspace: Workspace, ids: np.ndarray) -> None:
    """Give these links of one-byte masks their patches."""
    nowhere, ids_at = np.zeros(len(ids), np.int64), address_of(ids)
    fused = fuse_plan(workspace, [Target(ids, address_of(nowhere))])
    while not (table := narrow_jobs.call(workspace.address, fused.plan.address, not fused.decodes)):
        workspace.arena.grow()
    run_plan(workspace, fused)
    keep_patches.call(workspace.address, ids_at, len(ids), table)


def gather_patches(workspace: Workspace, ids: np.ndarray) -> bool:
    """Give each of these links of masks its own table of patches, unless none of them has any."""
    if not workspace.program.has_patches or workspace.observer:
        return False
    lacking = np.empty(len(ids), np.int64)
    count = _find_unrendered.call(workspace.address, address_of(ids), len(ids), address_of(lacking))
    if count == NO_LINK:
        return False
    if count:
        render_patches(workspace, lacking[:count])
    while not _gather.call(workspace.address, address_of(ids), len(ids)):
        workspace.arena.grow()
    return True


@helper
def _is_plain_move(job: Record, step: Record) -> bool:
    is_move = (step.sampler == Sampler.MOVE) & (step.pasted == 0) & (step.operand == NONE)
    return (job.pass_count == 1) & is_move & (step.border == Border.EDGE) & matrices.is_affine(step.matrix)


@helper
def _set_reach(patch: Record, step: Record, source: Record, output: Record) -> None:
    """To the part of the output where the source's object can land."""
    needed = source.needed
    patch.origin, patch.stride = source.address, source.row_stride
    set_bounds(patch, needed.left, needed.top, needed.right, needed.bottom)
    shrink(patch)
    if patch.right == 0:
        return
    # Positions beyond what is read may take its outermost pixels.
    xs = (
        -_FAR if patch.left == needed.left else float(patch.left),
        _FAR if patch.right == needed.right else float(patch.right),
    )
    ys = (
        -_FAR if patch.top == needed.top else float(patch.top),
        _FAR if patch.bottom == needed.bottom else float(patch.bottom),
    )
    forward = matrices.inverted(matrices.load(step.matrix))
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
    for corner in range(4):
        x, y = matrices.mapped(forward, xs[corner & 1], ys[corner >> 1])
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    set_bounds(
        patch,
        int(min(max(left - 1, 0.0), _FAR)),
        int(min(max(top - 1, 0.0), _FAR)),
        int(min(max(right + 2, 0.0), output.width)),
        int(min(max(bottom + 2, 0.0), output.height)),
    )


@compiled(int64(int64, int64, int64), bookkeeping=True, both_ways=True)
def narrow_jobs(machine_address: Address, plan_address: Address, is_decoded: int) -> Address:
    """Have each job write a patch of its own. Returns their table, or 0 if memory lacks."""
    machine, plan, size = machine_at(machine_address, 0), header_at(plan_address, 0), 0
    jobs, passes, buffers, count = plan.jobs, plan.passes, plan.buffers, plan.jobs_used
    table = allocate(machine, count * PATCH_SIZE)
    for index in range(count if table else 0):
        job, patch = job_at(jobs, index), patch_at(table, index)
        step = pass_at(passes, job.first_pass + job.pass_count - 1)
        output = buffer_at(buffers, step.target)
        set_bounds(patch, 0, 0, output.width, output.height)
        if is_decoded and _is_plain_move(job, step):
            _set_reach(patch, step, buffer_at(buffers, step.source), output)
        size += (patch.right - patch.left) * (patch.bottom - patch.top)
    free = allocate(machine, size) if table else 0
    for index in range(count if free else 0):
        job, patch = job_at(jobs, index), patch_at(table, index)
        step = pass_at(passes, job.first_pass + job.pass_count - 1)
        output = buffer_at(buffers, step.target)
        patch.stride = output.row_stride = patch.right - patch.left
        patch.origin = output.address = free - patch.top * patch.stride - patch.left
        free += patch.stride * (patch.bottom - patch.top)
        set_rect(output.needed, patch.left, patch.top, patch.right, patch.bottom)
        if _is_plain_move(job, step):
            set_rect(step.region, patch.left, patch.top, patch.right, patch.bottom)
            # The backend writes large outputs past the cache, and a patch is read again at once.
            output.height = 1
    return table if free else 0


@compiled(void(int64, int64, int64, int64), bookkeeping=True, both_ways=True)
def keep_patches(machine_address: Address, ids_at: Address, count: int, table: Address) -> None:
    for k in range(count):
        link = link_at(machine_at(machine_address, 0).links, pointer(ids_at, np.int64)[k])
        link.outlines = table
        for plane in range(link.count):
            shrink(patch_at(table, plane))
        table += link.count * PATCH_SIZE


@compiled(int64(int64, int64, int64, int64), bookkeeping=True)
def _find_unrendered(machine_address: Address, ids_at: Address, count: int, found_at: Address) -> int:
    """List the links that have neither patches nor pixels, and count them. NO_LINK if none has patches."""
    machine, found, patched = machine_at(machine_address, 0), 0, 0
    for k in range(count):
        link_id = pointer(ids_at, np.int64)[k]
        base = link_at(machine.links, taken_from(machine, link_id))
        patched |= base.outlines
        if not base.outlines | base.address:
            pointer(found_at, np.int64)[found] = link_id
            found += 1
    return found if patched else NO_LINK


@compiled(int64(int64, int64, int64), bookkeeping=True)
def _gather(machine_address: Address, ids_at: Address, count: int) -> int:
    """0 if memory lacks."""
    for k in range(count):
        if not patches_of(machine_at(machine_address, 0), pointer(ids_at, np.int64)[k]):
            return 0
    return 1
