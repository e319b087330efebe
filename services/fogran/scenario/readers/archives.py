"""Named arrays in numpy's and MATLAB's files, whose shapes can be checked before they are read."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from fogran.arrays import Array
from fogran.errors import InputError

FORMATS = "numpy's .npz and .npy, and MATLAB's .mat up to `save -v7`"
Header = tuple[tuple[int, ...], np.dtype]
Contents = tuple[dict[str, Header], Callable[[str], Array]]  # and a function that reads one array


@contextmanager
def opened(path: str | Path, ranks: Mapping[str, int]) -> Iterator[Contents]:
    """`ranks` has the number of axes of each array that is wanted. A `.npy` file is the first."""
    kind = ""
    try:
        with Path(path).open("rb") as file:
            start = file.read(10)
            file.seek(0)
            if start.startswith(b"PK"):
                kind = ".npz"
                contents = _npz(zipfile.ZipFile(file))
            elif start.startswith(npy.MAGIC_PREFIX):
                kind = ".npy"
                contents = {next(iter(ranks)): _header(file)}, lambda _: np.load(path)
            elif start == b"MATLAB 5.0":
                kind = ".mat"
                contents = _mat(file, ranks)
            else:
                raise InputError(f"{path} is in no format that fogran reads; those are {FORMATS}")
            yield contents
    except InputError:
        raise
    except OSError as error:
        problem = f"{path} is not a whole {kind} file" if kind else f"cannot read {path}"
        raise InputError(f"{problem}: {error.strerror or error}") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
        *(ValueError, TypeError, IndexError),  # from numpy and scipy, on a damaged header
    ) as error:
        raise InputError(f"{path} is not a whole {kind} file: {error}") from None


def _header(file: IO[bytes]) -> Header:
    major, _ = npy.read_magic(file)
    read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def _npz(archive: zipfile.ZipFile) -> Contents:
    members = {name[:-4]: name for name in archive.namelist() if name.endswith(".npy")}
    if not members:
        raise ValueError(f"it has no arrays; fogran reads {FORMATS}")
    headers = {name: _header(archive.open(member)) for name, member in members.items()}
    return headers, lambda name: npy.read_array(archive.open(members[name]), allow_pickle=False)


def _mat(file: IO[bytes], ranks: Mapping[str, int]) -> Contents:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    try:
        variables = whosmat(file)
    except MatReadError as error:
        raise ValueError(error) from None
    headers = {}
    for name, shape, kind in variables:
        numeric = kind in ("double", "single", "logical") or "int" in kind
        # MATLAB drops axes of length 1 at the end, such as that of a single antenna.
        padding = (1,) * (ranks.get(name, 0) - len(shape))
        headers[name] = (*shape, *padding), np.dtype(float if numeric else object)
    return headers, lambda name: loadmat(file, variable_names=[name])[name].reshape(
        headers[name][0]
    )
