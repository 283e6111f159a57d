"""A second, closer look at each candidate box, by a small classifier of patches, as in R-CNN."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from aerial_track_range.common.arrays import Floats, Image, Ints, Names
from aerial_track_range.common.classes import group_indices, group_of, groups_of
from aerial_track_range.detection.detections import USUAL_SCORE, Detections
from aerial_track_range.detection.onnx_model import OnnxModel
from aerial_track_range.detection.patches import patches

FORMAT = "1"
SIDE_PX = 48
# logit(score) = a logit(first score) + b verdict + c: a logistic regression on flights that
# neither network was trained on, so that a score stays about the chance that its box is right.
# Those flights are mostly crowded and a search is not, so for a and b, people's boxes on empty
# ground counted three times. Added classes take the people's c.
_FIRST_GAIN, _VERDICT_GAIN = 0.91, 0.33
_BIASES = {"person": -0.19, "vehicle": -0.73, "two_wheeler": 0.53}
# The first look's choice of class is worth this much against the second's logits.
_FIRST_CLASS_LOGIT = 0.7
# A person whom the first look is this sure of keeps the score that puts them in the report, where
# someone will look at them.
_SURE_PERSON_SCORE = 0.75
WORTH_A_LOOK = 0.15
"""The least first score that gets a look. Half of all boxes are weaker, and few looks lift one."""
# The mean verdict on those weaker boxes.
_WEAK_VERDICT = -2.0
_BATCH = 64


def verifier_of(model: Path) -> Path:
    """Where the verifier that was trained with a model lies.

    A model without one has no second look, so no verifier judges a class that it has never seen.
    """
    return model.with_name(
        model.name.removesuffix(".onnx").removesuffix(".float") + ".verifier.onnx"
    )


class SecondLook:
    """A verdict is a row: the logit that the box is right, then a logit for each class."""

    def __init__(self, model: OnnxModel, names: Names) -> None:
        if model.metadata.get("verifier_format") != FORMAT:
            raise model.refusal(f"is not a verifier of format {FORMAT}")
        if json.loads(model.metadata["classes"]) != names.tolist():
            raise model.refusal(
                "was trained for other classes than its detector", "Delete it, or train it again."
            )
        self._model, self._names = model, names
        self._groups, self._group_of_class = len(groups_of(names)), group_indices(names.tolist())
        self._biases = np.array([_BIASES.get(group_of(name), _BIASES["person"]) for name in names])

    def verdicts(self, image: Image, found: Detections) -> Floats:
        logits = np.zeros((len(found), self._groups + len(self._names)), np.float32)
        for start in range(0, len(found), _BATCH):
            cut = patches(image, found.boxes[start : start + _BATCH], SIDE_PX)
            logits[start : start + _BATCH] = self._model.run({"patches": cut})["logits"]
        right = logits[np.arange(len(found)), self._group_of_class[self._kinds(found)]]
        return np.column_stack([right, logits[:, self._groups :]])

    def no_verdicts(self, found: Detections) -> Floats:
        """Verdicts that leave each box as it is, unless it is too weak for a look."""
        biases = self._biases[self._kinds(found)]
        right = ((1 - _FIRST_GAIN) * _log_odds(found.scores) - biases) / _VERDICT_GAIN
        right[found.scores < WORTH_A_LOOK] = _WEAK_VERDICT
        return np.column_stack([right, np.zeros((len(found), len(self._names)))])

    def judged(self, found: Detections, verdicts: Floats) -> Detections:
        """With both looks' evidence in the scores, and the class settled within its group."""
        kinds = self._kinds(found)
        scores = expit(
            _FIRST_GAIN * _log_odds(found.scores)
            + _VERDICT_GAIN * verdicts[:, 0]
            + self._biases[kinds]
        )
        sure = (found.classes == "person") & (found.scores >= _SURE_PERSON_SCORE)
        scores = np.maximum(scores, USUAL_SCORE * sure)
        votes = verdicts[:, 1:] + _FIRST_CLASS_LOGIT * np.eye(len(self._names))[kinds]
        votes[self._group_of_class[kinds, None] != self._group_of_class] = -np.inf
        return replace(found, scores=scores, classes=self._names[votes.argmax(axis=1)])

    def _kinds(self, found: Detections) -> Ints:
        return (found.classes[:, None] == self._names).argmax(axis=1)


def _log_odds(scores: Floats) -> Floats:
    return logit(scores.clip(1e-4, 1 - 1e-4))
