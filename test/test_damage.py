"""The harness of the readers' property tests catches what it is meant to."""

import pytest
from damage import BYTE_DAMAGES, TEXT_DAMAGES, Damage, cut_short, read_damaged

from aerial_track_range.common.errors import InputError

GOOD = b"frame,u,v\n" + b"1,20.5,30.5\n" * 100


@pytest.mark.parametrize("kind", dict.fromkeys(BYTE_DAMAGES + TEXT_DAMAGES))
def test_a_damage_changes_the_file_and_repeats_with_its_seed(kind):
    assert Damage(kind, 1)(GOOD) == Damage(kind, 1)(GOOD) != GOOD


def hang():
    while True:
        pass


def refuse_without_a_word():
    raise InputError("")


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (hang, "still running"),
        (lambda: bytearray(2**30), "MemoryError"),
        (lambda: [][0], "IndexError"),
        (refuse_without_a_word, "cut_short"),
    ],
)
def test_a_faulty_reader_is_caught(tmp_path, fault, told):
    (path := tmp_path / "good").write_bytes(GOOD)
    with pytest.raises(AssertionError, match=told):
        read_damaged(
            lambda p: p.read_bytes() == GOOD or fault(), path, [cut_short], cpu_s=0.2, memory_mb=100
        )
    assert path.read_bytes() == GOOD
