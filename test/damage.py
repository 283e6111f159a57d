"""Seeded damage to a good file, and the check that a reader gives a result or one clear refusal.

    for result, damage in read_damaged(read_log, path, TEXT_DAMAGES):
        assert len(result.places.local) <= 100, damage

The caps guard against hangs and runaway memory. They are far above what a reader needs, and count
CPU time, so a busy machine does not trip them.
"""

import random
import re
import resource
import signal
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import pytest

from aerial_track_range.common.errors import InputError

_LONGEST_MESSAGE = 1000
_ODD_NUMBERS = (b"nan", b"inf", b"-1", b"0", b"1e308", b"9" * 400, b"", b"x", b"1.2.3")
_ODD_WORDS = (b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\0\0\0\0")


def _splice(data, rng, replacement, length):
    start = rng.randrange(len(data))
    return data[:start] + replacement + data[start + length :]


def cut_short(data, rng):
    return data[: rng.randrange(len(data))]


def flip_bits(data, rng):
    flipped = bytearray(data)
    for _ in range(rng.choice((1, 3, 20))):
        flipped[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(flipped)


def zero_a_block(data, rng):
    length = rng.choice((8, 64, 512))
    return _splice(data, rng, bytes(length), length)[: len(data)]


def scramble_a_block(data, rng):
    length = rng.choice((8, 64, 512))
    return _splice(data, rng, rng.randbytes(length), length)[: len(data)]


def lose_a_block(data, rng):
    return _splice(data, rng, b"", rng.choice((1, 8, 512)))


def odd_header_word(data, rng):
    """Sizes and counts lie near a file's start."""
    return _splice(data[:512], rng, rng.choice(_ODD_WORDS), 4) + data[512:]


def stray_mark(data, rng):
    return _splice(data, rng, bytes([rng.choice(b'""\',;:[]{}<&*\t\n\r\0')]), 0)


def odd_number(data, rng):
    found = rng.choice(list(re.finditer(rb"\d+(\.\d+)?", data)) or [re.match(b"", data)])
    return data[: found.start()] + rng.choice(_ODD_NUMBERS) + data[found.end() :]


def lose_a_line(data, rng):
    lines = data.splitlines(keepends=True)
    del lines[rng.randrange(len(lines))]
    return b"".join(lines)


def repeat_a_line(data, rng):
    lines = data.splitlines(keepends=True)
    lines[rng.randrange(len(lines))] *= rng.choice((2, 50))
    return b"".join(lines)


def long_run(data, rng):
    """Deep nesting, a huge name or number, or what makes a pattern backtrack."""
    return _splice(data, rng, rng.choice((b"[", b'{"a":', b"<a>", b"a", b"1", b" ")) * 100_000, 0)


BYTE_DAMAGES = (cut_short, flip_bits, zero_a_block, scramble_a_block, lose_a_block, odd_header_word)
TEXT_DAMAGES = (
    *(cut_short, flip_bits, zero_a_block, lose_a_block),
    *(stray_mark, odd_number, lose_a_line, repeat_a_line, long_run),
)


@dataclass(frozen=True)
class Damage:
    """`kind` is one of the functions above. The same kind and seed always do the same."""

    kind: object
    seed: int

    def __call__(self, data):
        return self.kind(data, random.Random(f"{self.kind.__name__} {self.seed}"))

    def __repr__(self):
        return f"Damage({self.kind.__name__}, {self.seed})"


@contextmanager
def capped(cpu_s=10.0, memory_mb=1000):
    """Fails after this much CPU time, and gives a MemoryError beyond this much new memory."""

    def stop(*_):
        pytest.fail(f"It was still running after {cpu_s:g} s of CPU time.")

    limits, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGPROF, stop)
    most = psutil.Process().memory_info().data + memory_mb * 2**20
    resource.setrlimit(resource.RLIMIT_DATA, (most, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, cpu_s)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def read_damaged(read, path, kinds, seeds=range(10), **caps):
    """Damages the good file at `path` in place, once for each kind and seed, and calls `read(path)`
    under the caps. Gives each result with its damage, for the caller to check. Anything else must
    be a refusal: an InputError of one short line. The good file is put back at the end."""
    good, results = path.read_bytes(), []
    read(path)  # the good file is accepted, and imports are not charged to the caps
    try:
        for damage in (Damage(kind, seed) for kind in kinds for seed in seeds):
            path.write_bytes(damage(good))
            try:
                with capped(**caps):
                    results.append((read(path), damage))
            except InputError as refusal:
                message = str(refusal)
                assert not isinstance(refusal.__context__, MemoryError), damage
                assert 0 < len(message) <= _LONGEST_MESSAGE, (damage, message[:200])
                assert "\n" not in message, (damage, message)
            except (Exception, pytest.fail.Exception) as error:
                raise AssertionError(f"{damage} gave {error!r:.300}") from error
    finally:
        path.write_bytes(good)
    return results
