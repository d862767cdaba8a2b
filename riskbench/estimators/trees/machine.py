"""What the tree kernels need of the processor and numba doesn't offer. All of it is portable LLVM."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from riskbench.jit import kernel

# The kernels work in buffers that they are given, so they can do without reference counting.
entry_point = kernel(_nrt=False, no_cfunc_wrapper=True)
# For what only kernels call. Leaving out the Python wrappers halves the time to compile.
inner = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)

# An unsigned index spares numba's test for a negative one.
at = np.uint64

# numba supplies an intrinsic's first argument, which its type hints don't say.
intrinsic: Any = extending.intrinsic

_WORD = ir.IntType(64)


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The position of the lowest bit that is set, or 64."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def count_bits(_typing: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@intrinsic
def float_bits(_typing: Any, value: Any) -> Any:
    """A float's bits as an integer. For floats from zero up, both have the same order."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], _WORD)

    return types.int64(types.float64), emit


@intrinsic
def take_flags(_typing: Any, flags: Any, start: Any) -> Any:
    """Clears 64 bytes of a contiguous array, and returns a word with a bit for each that was set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())
        was_set = builder.icmp_unsigned("!=", builder.load(address, align=1), vector(None))
        builder.store(vector(None), address, align=1)
        return builder.bitcast(was_set, _WORD)

    return types.int64(flags, types.int64), emit


@inner
def random_bits(state: np.ndarray) -> np.uint64:
    """The SplitMix64 generator. Its state is one unsigned word."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inner
def below(bits: np.uint64, limit: int) -> np.int64:
    """Turns the upper half of a random word into a number from 0 to `limit` - 1."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Asks for an element ahead of its use. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        option = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [data.type, option, option, option])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.gep(data, [args[1]]), option(0), option(3), option(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit
