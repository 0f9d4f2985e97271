"""A parallel loop for compiled code, with a latency of about a microsecond.

A Lloyd step on small data is shorter than the time that a sleeping thread takes to wake. So
helper threads stay in `serve` and watch a board in shared memory. `share` posts a job there, works
on it too, and waits only for the helpers that have joined in. A job is thus done whether or not
any helper shows up, and a second caller who finds the board taken works alone.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kentron.kernels.jit import inline, inner, kernel
from kentron.kernels.memory import Array

MAX_THREADS = 256

# The board's slots. Those that different threads write lie in different cache lines.
_LINE = 16
_TAKEN, _N_JOBS = 0, 1
_JOB, _FUNCTION, _ARGUMENTS, _N_TASKS, _N_SEATS = range(_LINE, _LINE + 5)
_INSIDE = 2 * _LINE
_CURSORS = 3 * _LINE

_VALUES_PER_THREAD = 8192
_POLLS_PER_YIELD = 2048
_IDLE_YIELDS = 512  # about half a millisecond
_yield_processor = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)
_TASK_ARGUMENTS = (types.intp, types.intp, types.intp)  # packed arguments, task, seat


class Crew(NamedTuple):
    board: Array
    size: int
    pulse: Array  # see `new_pulse`


def new_board() -> Array:
    return np.zeros(_CURSORS + MAX_THREADS * _LINE, np.int64)


def new_pulse(period: int) -> Array:
    """The leader looks for Ctrl-C every `period` tasks: that, the tasks since, and whether seen."""
    return np.array([period, 0, False], np.int64)


@inline
def share(crew: Crew, n_tasks: int, work: Any, arguments: Any) -> None:
    """Call `work(task, seat, *arguments)` for each task. No two threads have the same seat.

    `work` must be `inner`, since our reference counts are not atomic.
    """
    function, packed = _bind(work, arguments)
    _lead(crew, n_tasks, function, packed)
    if crew.pulse[2] != 0:
        _raise_pending()


@inline
def share_range(crew: Crew, count: int, n_values: int, work: Any, arguments: Any) -> None:
    """Call `work(start, stop, *arguments)` for runs of `count` items, which read `n_values`."""
    n_runs = max(1, min(crew.size, count, n_values // _VALUES_PER_THREAD))
    share(crew, n_runs, _do_run, (count, n_runs, work, arguments))


@inline
def _do_run(run: int, seat: int, count: int, n_runs: int, work: Any, arguments: Any) -> None:
    work(count * run // n_runs, count * (run + 1) // n_runs, *arguments)


@inner
def _lead(crew: Crew, n_tasks: int, function: int, arguments: int) -> None:
    board, n_seats = crew.board, min(crew.size, n_tasks)
    if n_seats < 2 or _swap(board, _TAKEN, 1):
        for task in range(n_tasks):
            if not _interrupted(crew.pulse):
                _call(function, arguments, task, 0)
        return
    board[_FUNCTION] = function
    board[_ARGUMENTS] = arguments
    board[_N_TASKS] = n_tasks
    board[_N_SEATS] = n_seats
    for seat in range(n_seats):
        board[_CURSORS + seat * _LINE] = n_tasks * seat // n_seats
    board[_N_JOBS] += 1
    _swap(board, _JOB, board[_N_JOBS])
    _take_tasks(board, 0, crew.pulse)
    _swap(board, _JOB, 0)
    polls = 0
    while _read(board, _INSIDE):
        polls += 1
        if polls % _POLLS_PER_YIELD == 0:
            _yield_processor()
    _swap(board, _TAKEN, 0)


@kernel
def serve(board: Array, seat: int) -> bool:
    """Help with each job that is posted, until there has been none for a while.

    Return whether there was any. Seat 0 is the leader's, and returns at once.
    """
    done = polls = 0
    while seat > 0 and polls < _IDLE_YIELDS * _POLLS_PER_YIELD:
        job = _read(board, _JOB)
        if job != 0 and job != done:
            # Announce first and look again: the leader closes first and then counts.
            _add(board, _INSIDE, 1)
            if _read(board, _JOB) == job and seat < board[_N_SEATS]:
                _take_tasks(board, seat, board[:0])
                polls = 0
            _add(board, _INSIDE, -1)
            done = job
        polls += 1
        if polls % _POLLS_PER_YIELD == 0:
            _yield_processor()
    return done != 0


@inner
def _take_tasks(board: Array, seat: int, pulse: Array) -> None:
    """Do this seat's own run of tasks, whose rows its cache may hold, and then the others'."""
    n_tasks, n_seats = board[_N_TASKS], board[_N_SEATS]
    for turn in range(n_seats):
        owner = (seat + turn) % n_seats
        end = n_tasks * (owner + 1) // n_seats
        while True:
            task = _add(board, _CURSORS + owner * _LINE, 1)
            if task >= end:
                break
            if seat > 0 or not _interrupted(pulse):
                _call(board[_FUNCTION], board[_ARGUMENTS], task, seat)


@inner
def _interrupted(pulse: Array) -> bool:
    pulse[1] += 1
    if pulse[1] >= pulse[0] and pulse[2] == 0:
        pulse[1] = 0
        pulse[2] = _run_signal_handlers()
    return pulse[2] != 0


@intrinsic
def _bind(typing: Any, work: Any, arguments: Any) -> Any:
    """The address of a function that does one task, and that of its arguments on the stack."""
    work_signature = work.get_call_type(typing, (types.intp, types.intp, *arguments), {})

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = cgutils.alloca_once_value(builder, values[1])
        kind = context.call_conv.get_function_type(types.none, _TASK_ARGUMENTS)
        function = ir.Function(builder.module, kind, builder.module.get_unique_name("task"))
        function.linkage = "internal"

        body = ir.IRBuilder(function.append_basic_block())
        address, task, seat = context.call_conv.get_arguments(function)
        given = cgutils.unpack_tuple(body, body.load(body.inttoptr(address, packed.type)))
        context.get_function(work, work_signature)(body, [task, seat, *given])
        context.call_conv.return_native_none(body)

        addresses = [builder.ptrtoint(pointer, cgutils.intp_t) for pointer in (function, packed)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.intp, 2)(work, arguments), build


@intrinsic
def _call(_: Any, function: Any, arguments: Any, task: Any, seat: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.call_conv.get_function_type(types.none, _TASK_ARGUMENTS)
        callee = builder.inttoptr(values[0], kind.as_pointer())
        context.call_conv.call_function(builder, callee, types.none, _TASK_ARGUMENTS, values[1:])

    return types.none(types.intp, *_TASK_ARGUMENTS), build


@intrinsic
def _run_signal_handlers(_: Any) -> Any:
    """Not zero if a handler raised. Its exception then waits for `_raise_pending`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        status = builder.call(check, [])
        python.gil_release(lock)
        return status

    return types.int32(), build


@intrinsic
def _raise_pending(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.if_then(cgutils.true_bit):
            context.call_conv.return_exc(builder)

    return types.none(), build


def _slot(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(board.data, [values[1]])


@intrinsic
def _read(_: Any, board: Any, slot: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_slot(context, builder, signature, values), "seq_cst", 8)

    return types.int64(board, types.intp), build


def _atomic(operation: str) -> Any:
    """An atomic change to a slot, which returns the value from before."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        slot = _slot(context, builder, signature, values)
        return builder.atomic_rmw(operation, slot, values[2], "seq_cst")

    def change(_: Any, board: Any, slot: Any, value: Any) -> Any:
        return types.int64(board, types.intp, types.int64), build

    return intrinsic(change)


_swap, _add = _atomic("xchg"), _atomic("add")
