"""From a compressed file or a pipe to a plain file, which can be read more than once."""

import io
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from kentron.backends.scratch import find_folder
from kentron.tables.limits import check_bytes
from kentron.tables.wording import listing

ZIP = b"PK\x03\x04"


class Copy(os.PathLike[str]):
    """A temporary file with a stream's contents. It lasts as long as this object."""

    def __init__(self, stream: IO[bytes]) -> None:
        folder = find_folder()
        descriptor, self._path = tempfile.mkstemp(prefix="kentron-", dir=folder)
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)
        try:
            with open(descriptor, "wb") as file:
                shutil.copyfileobj(stream, file, 2**20)
        except OSError as error:
            if not error.errno:
                raise
            raise OSError(
                error.errno,
                f"{error.strerror}, while making a plain copy of the input. "
                "Set TMPDIR to a folder with more room",
                folder,
            ) from None

    def __fspath__(self) -> str:
        return self._path


def plain_file(path: Path | None) -> os.PathLike[str]:
    """The file itself or an unpacked copy. None stands for standard input."""
    with _opened(path) as file:
        stream = xopen(file, "rb", threads=0)
        plain = path if stream is file and path and path.is_file() else Copy(stream)
    return _unzipped(plain) if first_bytes(plain).startswith(ZIP) else plain


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def first_bytes(path: os.PathLike[str]) -> bytes:
    with open(path, "rb") as file:
        return file.read(1024)


@contextmanager
def _opened(path: Path | None) -> Iterator[io.BufferedReader]:
    """Without its name, since xopen would trust a name's ending over the content."""
    if path is None:
        yield sys.stdin.buffer  # type: ignore[misc]
        return
    with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        yield file


def _unzipped(path: os.PathLike[str]) -> os.PathLike[str]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if {"[Content_Types].xml", "mimetype"} & set(names):  # A spreadsheet.
            check_bytes(sum(member.file_size for member in archive.infolist()))
            return path
        if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
            raise ValueError(
                f"An archive must hold one file, with no password. Unpack one of {listing(names)}."
            )
        with archive.open(names[0]) as member:
            return Copy(member)
