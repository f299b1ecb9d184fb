"""Run the instructions for every sample of a batch, on demand.

An instruction runs only when a result needs it, so a branch that a sample does not take costs it nothing.
Those that every sample needs are taken from a list, which saves looking for them.
A sample that needs Python stops there, and the others go on.
"""

import math

import numpy as np
from numba import float64, int64

from augkit.engine.planning.draws import draw, key_of, scrambled
from augkit.engine.planning.links import extend, lies_on_an_image, prefetch_registers
from augkit.engine.planning.records import (
    ANYTHING,
    FAULTED,
    FINISHED,
    NO_LINK,
    Problem,
    instruction_at,
    link_at,
    machine_at,
)
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, address_of_record, ask, call, pointer
from augkit.plan.instructions import Group, Op

READY = -1  # no argument is missing


@compiled(int64(int64, int64, int64, int64, int64, int64, int64, float64, int64), bookkeeping=True)
def evaluate(
    address: Address,
    waiting_at: Address,
    size: int,
    root: int,
    resume: int,
    seed: int,
    epoch: int,
    max_pixels: float,
    kit: Address,
) -> int:
    """Work towards `root` for the samples that wait for `resume`.

    Returns the first instruction that any sample now waits for, or FINISHED, or FAULTED. A `kit` begins with
    the address of a function that may serve them instead.
    """
    machine, waiting = machine_at(address, 0), pointer(waiting_at, np.int64)
    machine.seed, machine.epoch = seed, epoch
    while True:
        earliest = FINISHED
        for row in range(size):
            if resume == ANYTHING or waiting[row] == resume:
                waiting[row] = _run(machine, row, size, root, seed, epoch, max_pixels)
            if waiting[row] == FAULTED:
                return FAULTED
            if waiting[row] >= 0 and not 0 <= earliest <= waiting[row]:
                earliest = waiting[row]
        is_new = (earliest != FINISHED) & (earliest != resume)
        # For one that borrows, the partners may have come as far by now.
        if not (is_new and instruction_at(machine.instructions, earliest).op == Op.BORROW):
            _list_waiting(waiting, size, earliest)
            stop = kit, address, earliest, waiting_at + 8 * (size + 1), waiting[size]
            if earliest == FINISHED or not (kit and ask(pointer(kit, np.int64)[0], stop)):
                return earliest
        resume = earliest


@helper
def _list_waiting(waiting: Pointer, size: int, index: int) -> None:
    """After the table: how many samples wait for the instruction, and which."""
    waiting[size] = 0
    for row in range(size):
        if waiting[row] == index:
            waiting[size] += 1
            waiting[size + waiting[size]] = row


@helper
def _run(machine: Record, row: int, size: int, root: int, seed: int, epoch: int, max_pixels: float) -> int:
    registers_at = machine.registers + 8 * row * machine.length
    registers, done = (
        pointer(registers_at, np.float64),
        pointer(machine.done + row * machine.length, np.uint8),
    )
    stack, order = pointer(machine.stack, np.int64), pointer(machine.order, np.int64)
    prefetch_registers(machine, row + 1)
    is_listed, depth, place = root == machine.length - 1, 0, 0
    while not done[root]:
        is_ready = is_listed & (depth == 0)
        if depth:
            index = stack[depth - 1]
        else:
            while is_listed and done[order[place]]:
                place += 1
            index = stack[0] = order[place] if is_listed else root
            depth = 1
        instruction = instruction_at(machine.instructions, index)
        args, op, arm = pointer(machine.arguments + 8 * instruction.first, np.int64), instruction.op, -1
        if not is_ready or op == Op.SELECT:
            missing, arm = _missing(instruction, args, registers, done)
            if missing != READY:
                stack[depth] = missing
                depth += 1
                continue
        # The argument table ends in spare entries, so these are safe to read for any op.
        a, b, problem = registers[args[0]], registers[args[1]], Problem.NONE.value
        if instruction.group == Group.ARITHMETIC:
            registers[index] = _arithmetic(op, a, b)
            if b == 0.0 and (op == Op.DIVIDE or op == Op.FLOOR_DIVIDE or op == Op.MODULO):
                problem = Problem.ZERO_DIVISION.value
        elif instruction.group == Group.MOVE or instruction.group == Group.LINK:
            problem = extend(machine, row, index, max_pixels)
        elif instruction.group == Group.DRAW:
            sample = pointer(machine.indices, np.int64)[0 if instruction.per_batch else row]
            key, second = key_of(seed, epoch, instruction.per_batch), registers[args[instruction.count - 1]]
            registers[index] = draw(op, key, a, sample, b, second)
            if math.isnan(registers[index]):
                problem = Problem.BAD_DRAW.value
        elif op == Op.SELECT:
            registers[index] = registers[max(arm, 0)]
            if arm < 0:
                problem = Problem.NO_SUCH_BRANCH.value
        elif op == Op.HOST:
            if instruction.shortcut:
                machine.row, machine.index = row, index
                pointer(machine.wanted_masks, np.int64)[row] = NO_LINK
                call(instruction.shortcut, (address_of_record(machine),))
            if not done[index]:
                return index
        elif op == Op.BORROW:
            theirs = (
                _partner_row(row, size, min(b, 1.0) if b > 0.0 else 0.0, instruction.partner) * machine.length
                + args[0]
            )
            if not (machine.usual_partners and pointer(machine.done, np.uint8)[theirs]):
                return index
            registers[index] = pointer(machine.registers, np.float64)[theirs]
        elif op == Op.STORED and link_at(machine.links, int(a)).address == 0:
            return index
        elif op == Op.INDEX:
            registers[index] = float(pointer(machine.indices, np.int64)[row])
        elif op == Op.REQUIRE and a == 0.0:
            problem = Problem.REQUIREMENT.value
        elif op == Op.ALIGNED and not lies_on_an_image(machine, instruction, registers_at):
            problem = Problem.LEFT_BEHIND.value
        else:
            registers[index] = _looked_up(machine, op, a, epoch)
        if problem:
            machine.problem, machine.problem_row, machine.problem_instruction = problem, row, index
            return FAULTED
        done[index] = 1
        depth -= 1
    return FINISHED


@helper
def _partner_row(row: int, size: int, choice: float, rank: int) -> int:
    """As `partner_row` defines it."""
    return (row + 1 + (int(choice * (size - 1)) + rank) % (size - 1)) % size if size > 1 else row


@helper
def _missing(instruction: Record, args: Pointer, registers: Pointer, done: Pointer) -> tuple[int, int]:
    """The first argument that is needed but not done. For a branch, also the arm that is taken, or -1."""
    if instruction.op == Op.SELECT and done[args[0]]:
        for position in range(1, instruction.count, 2):
            if registers[args[position]] == registers[args[0]]:
                arm = args[position + 1]
                return READY if done[arm] else arm, arm
        return READY, -1
    for position in range(instruction.awaited):
        if not done[args[position]]:
            return args[position], -1
    return READY, -1


@helper
def _looked_up(machine: Record, op: int, a: float, epoch: int) -> float:
    if op == Op.HEIGHT:
        return float(link_at(machine.links, int(a)).frame.height)
    if op == Op.WIDTH:
        return float(link_at(machine.links, int(a)).frame.width)
    if op == Op.ALONE:
        return float(machine.is_alone)
    if op == Op.COUNT:
        return float(link_at(machine.links, int(a)).count)
    return a if op == Op.STORED else float(epoch) if op == Op.EPOCH else 1.0


@helper
def _arithmetic(op: int, a: float, b: float) -> float:
    """Exactly what Python computes, so that eager mode takes the same branches."""
    if op == Op.ADD:
        return a + b
    if op == Op.SUBTRACT:
        return a - b
    if op == Op.MULTIPLY:
        return a * b
    if op == Op.DIVIDE:
        return a / b
    if op == Op.FLOOR_DIVIDE:
        return a // b
    if op == Op.MODULO:
        return a % b
    if op == Op.POWER:
        return a**b
    if op == Op.NEGATIVE:
        return -a
    if op == Op.ABSOLUTE:
        return abs(a)
    if op == Op.MINIMUM:
        return b if b < a else a
    if op == Op.MAXIMUM:
        return b if b > a else a
    if op == Op.AND:
        return float(int(a) & int(b))
    if op == Op.OR:
        return float(int(a) | int(b))
    if op == Op.XOR:
        return float(int(a) ^ int(b))
    if op == Op.NOT:
        return float64(a == 0.0)
    if op == Op.TRUTH:
        return float64(a != 0.0)
    if op == Op.LESS:
        return float64(a < b)
    if op == Op.LESS_EQUAL:
        return float64(a <= b)
    if op == Op.EQUAL:
        return float64(a == b)
    if op == Op.NOT_EQUAL:
        return float64(a != b)
    if op == Op.ROUND:
        return np.rint(a)
    if op == Op.FLOOR:
        return np.floor(a)
    if op == Op.CEIL:
        return np.ceil(a)
    if op == Op.TRUNC:
        return np.trunc(a)
    if op == Op.SQRT:
        return math.sqrt(a)
    if op == Op.EXP:
        return math.exp(a)
    if op == Op.LOG:
        return math.log(a)
    if op == Op.SIN:
        return math.sin(a)
    if op == Op.COS:
        return math.cos(a)
    if op == Op.ATAN2:
        return math.atan2(a, b)
    return scrambled(a) if op == Op.SCRAMBLE else math.nan
