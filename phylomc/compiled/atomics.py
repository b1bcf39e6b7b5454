"""Counters in an int64 array that threads share. What a thread wrote before it changed one is seen along with it."""

import sys
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from phylomc.compiled.simd import INT32, operation, pointer

INT64 = ir.IntType(64)
YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"

_integer = operation(lambda *_: types.int64)


@_integer
def read(context: Any, builder: Any, kinds: Any, counters: Any, index: Any) -> Any:
    """read(counters, index)"""
    return builder.load_atomic(pointer(context, builder, kinds[0], counters, index, INT64), "acquire", 8)


@_integer
def increment(context: Any, builder: Any, kinds: Any, counters: Any, index: Any) -> Any:
    """increment(counters, index): returns the old value."""
    return builder.atomic_rmw("add", pointer(context, builder, kinds[0], counters, index, INT64), INT64(1), "acq_rel")


@operation(lambda *_: types.boolean)
def increment_to(context: Any, builder: Any, kinds: Any, counters: Any, index: Any, value: Any) -> Any:
    """increment_to(counters, index, value): only if it is one less. Returns whether it was."""
    place = pointer(context, builder, kinds[0], counters, index, INT64)
    return builder.extract_value(builder.cmpxchg(place, builder.sub(value, INT64(1)), value, "acq_rel", "acquire"), 1)


@operation(lambda: types.int32)
def give_way(context: Any, builder: Any, kinds: Any) -> Any:
    """Let the system run another thread on this core, if one is waiting."""
    return builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(INT32, []), YIELD), [])
