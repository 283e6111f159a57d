"""The one owner of a folder that a command writes to.

A folder's record, such as run.json, lists under "files" what the command wrote, each with a
checksum. Only a file that still matches is ever removed, and nothing else is ever written over.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.documents import read_json
from aerial_track_range.writers.signatures import is_record, looks_ours, unlisted_files

LOCK = ".aerial-track-range.lock"
# Room for what a record gains by the end, so that a full disk cannot keep it from being written.
_SPARE_BYTES = 4096
_BLOCK_BYTES = 2**20


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other commands out of it. The lock is the operating system's,
    so it ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot remove a file that is open
                (folder / LOCK).unlink()


def read_record(path: Path) -> dict[str, Any]:
    """Empty unless one of our commands wrote it."""
    with suppress(OSError, ValueError, InputError):
        if is_record(path.name, content := read_json(path)):
            return content
    return {}


class OwnedFolder:
    """Refuses at once what could not be written, and removes nothing before `writing`.

    `names` are the files to come, relative to the folder. `inputs` are kept, whoever wrote them.
    """

    def __init__(
        self,
        path: Path,
        record: str,
        names: Sequence[str],
        overwrite: bool,
        inputs: Iterable[Path] = (),
    ) -> None:
        self._path, self._record, self._names = path, path / record, names
        self._overwrite, self._inputs = overwrite, [each for each in inputs if each.exists()]
        if path.exists():
            with locked(path):
                self._replaceable()

    @contextmanager
    def writing(self, describe: Callable[[], dict[str, Any]]) -> Iterator[None]:
        """`describe` gives the rest of the record, at the start and whatever the end."""
        with locked(self._path):
            for file in self._replaceable():
                file.unlink()
                if file.parent != self._path and not any(file.parent.iterdir()):
                    file.parent.rmdir()
            with self._record.open("wb", buffering=0) as record:
                promised = dict.fromkeys(self._names)
                record.write(_as_json(describe() | {"files": promised}) + b" " * _SPARE_BYTES)
                try:
                    yield
                finally:
                    written = (name for name in self._names if (self._path / name).is_file())
                    content = describe() | {
                        "files": {n: _checksum(self._path / n) for n in written}
                    }
                    record.seek(0)
                    record.truncate(record.write(_as_json(content)))

    def _replaceable(self) -> list[Path]:
        """The earlier run's files, if nothing else is in the way and they may go."""
        earlier = read_record(self._record)
        listed = earlier.get("files", dict.fromkeys(unlisted_files(self._record.name, earlier)))
        if earlier and not self._overwrite:
            raise InputError(
                f"{self._path} already holds a run's results. Choose another --out, or add "
                "--overwrite."
            )
        ours = [self._path / name for name in listed if self._is_ours(name, listed[name])]
        ours = [file for file in ours if not self._is_input(file)]
        for file in self._in_the_way(bool(earlier)):
            if self._is_input(file):
                raise InputError(
                    f"The results would replace the input {file}. Choose another --out."
                )
            if file not in ours:
                changed = file.relative_to(self._path).as_posix() in earlier.get("files", ())
                cause = "has changed since a run wrote it" if changed else "is from no known run"
                raise InputError(
                    f"{file} {cause}, so not even --overwrite replaces it. Move it, or choose "
                    "another --out."
                )
        return ours

    def _in_the_way(self, record_is_ours: bool) -> Iterator[Path]:
        """A bag's writer needs its whole folder. A run killed at once leaves an empty record."""
        if os.path.lexists(self._record) and not record_is_ours and self._record.lstat().st_size:
            yield self._record
        for top in sorted({self._path / PurePosixPath(name).parts[0] for name in self._names}):
            if top.is_dir() and not top.is_symlink() and any(top.iterdir()):
                yield from sorted(top.iterdir())
            elif os.path.lexists(top):
                yield top

    def _is_ours(self, name: str, checksum: str | None) -> bool:
        """A killed run leaves no checksums, and nor did version 0.3."""
        file, inside = self._path / name, self._path.resolve() / name
        if not file.is_file() or file.resolve() != inside or PurePosixPath(name).is_absolute():
            return False
        return _checksum(file) == checksum if checksum else looks_ours(file)

    def _is_input(self, file: Path) -> bool:
        """Or a part of a bag that is one."""
        places = [file] if file.parent == self._path else [file, file.parent]
        return file.exists() and any(p.samefile(each) for p in places for each in self._inputs)


def _checksum(file: Path) -> str:
    """It guards against accidents only, so CRC-32 serves, and is quick on a long video."""
    crc = 0
    with file.open("rb") as content:
        while block := content.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
        return f"{content.tell()} bytes, CRC-32 {crc:08x}"


def _as_json(content: dict[str, Any]) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
