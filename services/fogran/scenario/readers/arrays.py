"""Snapshot files: channels, and perhaps caches, requests and associations."""

import math
from pathlib import Path

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.scenario.readers.archives import Header, opened
from fogran.scenario.world import Content

MAX_VALUES = 2**27  # in one array: 2 GiB of complex128
AXES = {"channel": "NJKM", "cached": "NJF", "request": "NK", "association": "NJK"}
KINDS = {"channel": "cf", "cached": "biuf", "request": "iuf", "association": "biuf"}


def _sizes(path: str | Path, headers: dict[str, Header], needed: tuple[str, ...]) -> dict[str, int]:
    """N, J, K, M and perhaps F, from the arrays' headers alone, once they agree."""
    for name in needed:
        if name not in headers:
            held = ", ".join(list(headers)[:12])
            raise InputError(f"{path} has no array {name!r}; it has {held or 'none'}")
    sizes: dict[str, int] = {}
    for name in filter(headers.__contains__, AXES):
        (shape, dtype), axes = headers[name], AXES[name]
        found = f"{path}: {name} has shape {list(shape)}"
        if dtype.kind not in KINDS[name]:
            raise InputError(f"{path}: {name} cannot be of type {dtype}")
        if len(shape) != len(axes) or min(shape) < 1:
            raise InputError(f"{found}, but must be [{', '.join(axes)}] and not empty")
        if math.prod(shape) > MAX_VALUES:
            raise InputError(f"{found}, over the limit of {MAX_VALUES:,} values")
        for axis, size in zip(axes, shape, strict=True):
            if sizes.setdefault(axis, size) != size:
                raise InputError(
                    f"{found} as [{', '.join(axes)}], but channel has {axis} = {sizes[axis]}"
                )
    return sizes


def read_arrays(path: str | Path, needed: tuple[str, ...]) -> dict[str, Array]:
    """The known arrays of the file, checked, as complex128, bool and int64."""
    with opened(path, {name: len(axes) for name, axes in AXES.items()}) as (headers, read):
        sizes = _sizes(path, headers, needed)
        arrays = {name: read(name) for name in AXES if name in headers}

    def require(name: str, good: Array, rule: str) -> None:
        if not good.all():
            place = np.unravel_index(np.argmin(good), good.shape)
            index = ", ".join(map(str, place))
            raise InputError(f"{path}: {name}[{index}] is {arrays[name][place]}, but must {rule}")

    for name, values in arrays.items():
        require(name, np.isfinite(values), "be finite, not NaN or infinite")
        if name == "channel":
            require(name, abs(values) <= 1e30, "be an amplitude gain, at most 1e30")
            _refuse_decibels(path, values)
            arrays[name] = np.ascontiguousarray(values, np.complex128)
        elif name == "request":
            files = sizes.get("F", 10**7)
            good = (values >= 0) & (values < files) & (values % 1 == 0)
            require(name, good, f"be a file number from 0 to {files - 1}")
            arrays[name] = np.ascontiguousarray(values, np.int64)
        else:
            require(name, (values == 0) | (values == 1), "be true or false (1 or 0)")
            arrays[name] = np.ascontiguousarray(values, bool)
    return arrays


def read_recording(path: str, content: Content) -> dict[str, Array]:
    """What `radio.channels` supplies: channels, and the requests and caches that the file has,
    unless the `content` settings ask for others."""
    arrays = read_arrays(path, ("channel",))
    used = ["channel"]
    if not (content.trace or content.zipf):
        used += ["request", "cached"] if content.policy == "random" else ["request"]
    return {name: arrays[name] for name in used if name in arrays}


def _refuse_decibels(path: str | Path, channel: Array) -> None:
    """Real amplitudes lie about zero or a little above it, even when scaled to a power of 1."""
    if channel.imag.any() or not channel.any():
        return
    median = np.median(channel.real[channel != 0])
    if not -1 <= median <= 20:
        raise InputError(
            f"{path}: channel is real with a median of {median:.4g}, so these are decibels, not "
            "amplitudes; give complex amplitude gains, whose magnitude is 10 ** (gain_db / 20)"
        )
