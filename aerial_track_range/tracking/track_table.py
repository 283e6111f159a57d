"""Each track's history: its id, how often and how strongly it was seen, and its class."""

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Names
from aerial_track_range.common.classes import group_of
from aerial_track_range.tracking.config import Life

# Rows of the table, which has a column for each track. From `_VOTES` on, each is a class.
_ID, _HITS, _UNSEEN_S, _SCORE, _MEAN_SCORE, _GROUP, _VOTES = range(7)


class TrackTable:
    """An id of 0 marks a track that is not confirmed yet, so that false boxes use up no ids."""

    def __init__(self) -> None:
        self._table = np.zeros((_VOTES, 0))
        self._kinds: dict[str, int] = {}
        self._names, self._groups = np.zeros(0, str), np.zeros(0, int)
        self._last_id = 0
        self._name_rows()

    def _name_rows(self) -> None:
        """These are views, so a change to one changes the table."""
        rows = self._table[:_VOTES]
        self.ids, self.hits, self.unseen_s, self.scores, self.mean_scores, self.groups = rows

    def kinds_of(self, classes: Names) -> tuple[Ints, Ints]:
        """A number for each class, and one for its group."""
        kinds = self._kinds
        numbers = np.array([kinds.setdefault(name, len(kinds)) for name in classes.tolist()], int)
        if new := len(kinds) - len(self._names):
            groups = [group_of(name) for name in kinds]
            self._names = np.array(list(kinds))
            self._groups = np.array([groups.index(group) for group in groups])
            self._table = np.pad(self._table, ((0, new), (0, 0)))
            self._name_rows()
        return numbers, self._groups.take(numbers)

    def classes(self, columns: Ints) -> Names:
        """The class with the most score over each track's life."""
        return self._names.take(self._table[_VOTES:].take(columns, axis=1).argmax(axis=0))

    def add(self, groups: Ints) -> None:
        new = np.zeros((len(self._table), len(groups)))
        new[_GROUP] = groups
        self._table = np.concatenate([self._table, new], axis=1)
        self._name_rows()

    def keep(self, which: Bools) -> None:
        self._table = self._table.compress(which, axis=1)
        self._name_rows()

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def record_hits(self, columns: Ints, kinds: Ints, scores: Floats, least: float | None) -> None:
        """Records sightings. `least` is the starting score, or None to confirm at once."""
        part = self._table.take(columns, axis=1)
        part[_HITS] += 1
        part[_UNSEEN_S], part[_SCORE] = 0, scores
        averaged = np.minimum(part[_HITS], Life.scores_averaged)
        part[_MEAN_SCORE] += (scores - part[_MEAN_SCORE]) / averaged
        part[_VOTES + kinds, np.arange(len(kinds))] += scores + 1e-6
        share, surplus = Life.confirming
        for column in (part[_ID] == 0).nonzero()[0].tolist():
            hits, mean = part[_HITS, column], part[_MEAN_SCORE, column]
            if least is None or (hits >= 2 and hits * (mean - share * least) >= surplus):
                part[_ID, column] = self.new_id()
        self._table[:, columns] = part
