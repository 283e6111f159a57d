"""Finds when, by a separate log's clock, a video began.

However the camera is mounted, the way its view slides, turns and grows is close to a linear
function of the logged speeds and turn rates. The offset is where that function fits best.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.motion.features import warp
from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.readers.telemetry.log import Log, Timed
from aerial_track_range.settings import Settings

STEP_S, _SIDE_PX = 0.1, 320
_TRY_AFTER_S = (15, 30, 60, 120)
_MATCHED_S, _HINTED_S = 0.1, 0.7
_NEAR_S, _SAME_PEAK_S = 2.5, 1.5
# Motions stay alike for about this long, which sets how many independent samples a fit rests on.
_MEMORY_S = 1.0
_DECISIVE, _DECISIVE_NEAR_A_HINT = 12.0, 4.0
_LONGEST_LOG_S = 12 * 3600


@dataclass(frozen=True)
class Offset:
    """The log's time at the video's first frame, its standard deviation, and what showed it."""

    seconds: float
    sigma_s: float
    basis: str

    @property
    def is_guess(self) -> bool:
        return self.sigma_s >= _HINTED_S


def line_up(log: Log, frames: Iterable[Frame], length_s: float, created_s: float | None) -> Offset:
    """`frames` are about STEP_S apart, and stamped from 0. Only as many are taken as it needs."""
    start_s, end_s = log.span_s
    if end_s - start_s > _LONGEST_LOG_S:
        raise InputError(f"{log.path} spans over 12 hours, too long to search. Give --time-offset.")
    hint, logged = _hint(log, length_s, created_s), _logged_motion(log)
    near = None
    for seen in _seen_motion(frames):
        offsets_s, misfit = _misfits(seen, logged)
        if (found_s := _decisive(offsets_s, misfit, _SAME_PEAK_S, _DECISIVE)) is not None:
            return Offset(found_s, _MATCHED_S, "the motion in the images")
        if hint:
            rows = np.abs(offsets_s - hint.seconds) < _NEAR_S
            near = _decisive(offsets_s[rows], misfit[rows], 0.7, _DECISIVE_NEAR_A_HINT)
    if hint and near is not None:
        return Offset(near, 2 * _MATCHED_S, f"{hint.basis}, and the motion in the images")
    if hint:
        return hint
    raise InputError(
        f"The motion in the video does not show where it lies in {log.path}: the flight is too "
        "steady, or the log is of another flight. Give --time-offset SECONDS, the time from the "
        "log's first position to the video's first frame."
    )


def _hint(log: Log, length_s: float, created_s: float | None) -> Offset | None:
    start_s, end_s = log.span_s
    lengths_s = np.diff(log.filming_s)[:, 0]
    fitting = np.abs(lengths_s - length_s) < 3
    if fitting.sum() != 1:  # the video or the log may have been cut short
        fitting = (lengths_s > length_s) | (log.filming_s[:, 1] >= end_s - 1)
    if fitting.sum() == 1:
        return Offset(
            float(log.filming_s[fitting][0, 0]), _HINTED_S, "the log's mark of the video's start"
        )
    if (
        created_s is not None
        and log.utc_s is not None
        and start_s - 1 <= created_s - log.utc_s < end_s
    ):
        return Offset(created_s - log.utc_s, 2 * _HINTED_S, "the video's date")
    if abs(spare_s := end_s - start_s - length_s) < 3:
        return Offset(start_s + spare_s / 2, _HINTED_S, "their equal lengths")
    return None


def _seen_motion(frames: Iterable[Frame]) -> Iterator[Timed]:
    """The rates of shift, turn and growth at the image's centre, over ever more of the video."""
    flow = FeatureFlow(Settings(feature_side_px=_SIDE_PX, features=120))
    rows, last_s, tries = [], 0.0, list(_TRY_AFTER_S)
    for frame in frames:
        time_s = frame.stamp_ns / NS
        motion = flow.track_features(frame, np.zeros((0, 4))).now_from_before
        if motion is not None and time_s > last_s:
            marks = np.divide(frame.size, 2) + np.array([[0, 0], [1, 0], [0, 1]])
            middle, right, below = moved = warp(motion, marks)
            (a, b), (c, d) = right - middle, below - middle
            change = [*(moved[0] - marks[0]) / max(frame.size), (b - c) / 2, (a + d) / 2 - 1]
            rows.append([(time_s + last_s) / 2, *np.divide(change, time_s - last_s)])
        last_s = time_s
        if time_s > tries[0] and tries.pop(0):
            if not tries:
                break
            if len(rows) > 30:
                yield Timed.of(*np.transpose(rows))
    if len(rows) > 30:
        yield Timed.of(*np.transpose(rows))


def _logged_motion(log: Log) -> Timed:
    """Speeds against the height, and the rates of every angle."""
    time_s = np.arange(log.span_s[0], log.span_s[1] + 2 * STEP_S, STEP_S)

    def rates(values: Floats) -> Floats:
        return np.gradient(values, STEP_S, axis=0)

    def angles(timed: Timed) -> Floats:
        timed = timed.in_order()
        return Timed(timed.time_s, np.unwrap(np.radians(timed.values), axis=0)).at(time_s)

    place_m = log.places.local.in_order().at(time_s)
    smoothing = max(
        7,
        round(3 * log.places.rounding_m),
        round(2 * log.places.local.period_s / STEP_S) if len(log.places.local) > 1 else 0,
    )
    east, north, up = uniform_filter1d(rates(place_m), smoothing | 1, axis=0).T
    turns = [angles(each) for each in (log.body, log.gimbal) if len(each) > 1]
    if turns:
        heading = turns[-1 if log.gimbal_against == "north" else 0][:, 0]
        speeds = [
            east * np.sin(heading) + north * np.cos(heading),
            east * np.cos(heading) - north * np.sin(heading),
            up,
        ]
    else:
        speeds = [np.hypot(east, north), up]
        swerve = east * rates(north) - north * rates(east)
        turns = [np.cumsum(swerve / (speeds[0] ** 2 + 4))[:, None] * STEP_S]
    relative = np.transpose(speeds) / place_m[:, 2:].clip(10)
    return Timed(time_s, np.hstack([relative, *map(rates, turns)]))


def _misfits(seen: Timed, logged: Timed) -> tuple[Floats, Floats]:
    """For each offset, twice the negative log likelihood of the best linear fit."""
    time_s = np.arange(0, seen.time_s[-1], STEP_S)
    count, spare = len(time_s), round(_NEAR_S / STEP_S)
    y = uniform_filter1d(seen.at(time_s), 3, axis=0)
    y = y - y.mean(axis=0)
    x = np.pad(uniform_filter1d(logged.values, 3, axis=0), ((spare, spare), (0, 0)), "edge")
    if len(x) <= count:
        return np.zeros(0), np.zeros(0)

    def means(values: Floats) -> Floats:
        sums = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
        return (sums[count:] - sums[:-count]) / count

    middle = means(x)
    spread = means(x[:, :, None] * x[:, None]) - middle[:, :, None] * middle[:, None]
    x_waves, y_waves = (np.fft.rfft(each, len(x), axis=0) for each in (x, y))
    cross = np.fft.irfft(x_waves[:, :, None] * y_waves[:, None].conj(), len(x), axis=0)
    cross = cross[: len(middle)] / count
    # The ridge keeps a fit from making much of a rate that hardly changes.
    gains = np.linalg.solve(spread + 0.003**2 * np.eye(x.shape[1]), cross)
    left = y.var(axis=0) - (gains * cross).sum(axis=1)
    misfit = np.log(left.clip(0) + 0.002**2).sum(axis=1) * count * STEP_S / _MEMORY_S
    return logged.time_s[0] + (np.arange(len(misfit)) - spare) * STEP_S, misfit


def _decisive(offsets_s: Floats, misfit: Floats, same_s: float, margin: float) -> float | None:
    if len(misfit) < 3 or not 0 < (best := int(misfit.argmin())) < len(misfit) - 1:
        return None
    rivals = misfit[np.abs(offsets_s - offsets_s[best]) > same_s]
    if not len(rivals) or rivals.min() - misfit[best] < max(
        margin, 0.25 * (np.median(misfit) - misfit[best])
    ):
        return None
    before, at, after = misfit[best - 1 : best + 2]
    return float(offsets_s[best] + STEP_S * (before - after) / (2 * (before + after - 2 * at)))
