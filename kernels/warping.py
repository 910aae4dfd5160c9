"""Laying an RGBA picture over a scan, through a polynomial map."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kernels.jit import kernel, reads, writes
from kernels.lanes import LANES, ints, least, load, most, store, where

_BITS = 7  # of a place between pixels
STEPS = 1 << _BITS
_BLOCK = 128  # pixels each way: a tile in a quarter turn reads down the picture's columns, which must stay in cache


@intrinsic
def _blend(_: Any, pixels: Any, at: Any, width: Any, across: Any, down: Any) -> Any:
    """The RGBA between pixels[at], the next, and the two below them: all four channels in one register."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data, at, width = context.make_array(pixels)(context, builder, values[0]).data, values[1], values[2]
        pair, shorts, sums = (ir.VectorType(ir.IntType(bits), count) for bits, count in ((8, 8), (16, 8), (32, 4)))

        def spread(value: Any, vector: Any) -> Any:
            first = builder.insert_element(ir.Constant(vector, None), builder.trunc(value, vector.element), at.type(0))
            return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None))

        def between(one: Any, other: Any, share: Any) -> Any:
            whole = builder.shl(one, ir.Constant(one.type, [_BITS] * one.type.count))
            return builder.add(whole, builder.mul(builder.sub(other, one), spread(share, one.type)))

        rows = (builder.bitcast(builder.gep(data, [each]), pair.as_pointer()) for each in (at, builder.add(at, width)))
        upper, lower = (builder.zext(builder.load(row, align=1), shorts) for row in rows)
        both = between(upper, lower, values[4])
        halves = (builder.shuffle_vector(both, both, ir.Constant(sums, list(range(k, k + 4)))) for k in (0, 4))
        left, right = (builder.zext(half, sums) for half in halves)
        blended = builder.add(between(left, right, values[3]), ir.Constant(sums, [STEPS**2 // 2] * 4))
        narrow = builder.trunc(
            builder.lshr(blended, ir.Constant(sums, [2 * _BITS] * 4)), ir.VectorType(pair.element, 4)
        )
        return builder.bitcast(narrow, ir.IntType(32))

    return types.int32(pixels, *[types.int64] * 4), emit


@kernel(reads("int32", 2), reads("float32", 3), reads("float32", 1), writes("int32", 2))
def _warp(picture: Any, cubics: Any, columns: Any, out: Any) -> None:
    (height, width), pitch = out.shape, picture.shape[1]
    last_x, last_y = (pitch - 1) * STEPS - 1, (len(picture) - 1) * STEPS - 1
    places, shares = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32)
    for top in range(0, height, _BLOCK):
        for left in range(0, width, _BLOCK):
            count = min(_BLOCK, width - left)
            for y in range(top, min(top + _BLOCK, height)):
                p, q, row = cubics[y, 0], cubics[y, 1], out[y, left:]
                for k in range(0, count, LANES):
                    u = load(columns, left + k)
                    x_steps = ints(((u * p[3] + p[2]) * u + p[1]) * u + p[0])
                    y_steps = ints(((u * q[3] + q[2]) * u + q[1]) * u + q[0])
                    x_within, y_within = least(most(x_steps, 0), last_x), least(most(y_steps, 0), last_y)
                    is_off = most(
                        most(x_within - x_steps, x_steps - x_within), most(y_within - y_steps, y_steps - y_within)
                    )
                    store(places, k, where(is_off > STEPS, -1, (y_within >> _BITS) * pitch + (x_within >> _BITS)))
                    store(shares, k, (y_within & STEPS - 1) << 8 | x_within & STEPS - 1)
                for k in range(count):
                    at, share = places[k], shares[k]
                    row[k] = _blend(picture, at, pitch, share & 255, share >> 8) if at >= 0 else 0


def warp(picture: np.ndarray, cubics: np.ndarray, width: int) -> np.ndarray:
    """uint8 (rows, width, 4), read bilinearly from an RGBA picture. Over a pixel beyond that, it is 0.

    cubics: (rows, 2, 4). For each row, the x and the y in the picture as powers of a column, which runs from -1 to 1.
    """
    out = np.empty((len(cubics), width, 4), np.uint8)
    if min(picture.shape[:2]) < 2 or picture[..., 0].size >= 2**31 or not np.abs(cubics).max() < 2**21:
        raise ValueError(f"cannot warp a picture of {picture.shape} by such a map")
    in_steps = (cubics * STEPS + (0.5, 0, 0, 0)).astype(np.float32, order="C")
    columns = (2 * np.arange(width + LANES) / width - 1).astype(np.float32)
    _warp(picture.view(np.int32)[..., 0], in_steps, columns, out.view(np.int32)[..., 0])
    return out
