"""What ranging says, and the verdict on whether to trust it."""

from dataclasses import dataclass, field

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Names, Rows
from aerial_track_range.common.flags import Flag
from aerial_track_range.common.statistics import NORMAL_90
from aerial_track_range.geometry.rotations import UP, unit
from aerial_track_range.ranging.config import Cues
from aerial_track_range.ranging.cue import Cue
from aerial_track_range.ranging.error_model import PROMISE, ErrorModel
from aerial_track_range.terrain.state import TerrainState, Viewpoint
from aerial_track_range.tracking.tracks import Tracks

# These only explain a wide interval. Every other flag withholds trust by itself.
EXPLAINING = Flag.SHORT_BASELINE | Flag.FEW_FEATURES | Flag.UNEVEN_SURFACE | Flag.CUT_OFF


@dataclass(frozen=True)
class Ranges(Rows):
    """NaN where unknown. A range is reliable exactly where it has no flag.

    `low_m` and `high_m` bound a 90% interval. `position_m` is in the odometry frame, and
    `covariance` is its error against the Earth. `geodetic` is latitude, longitude and altitude.
    `evidence` holds the shared sigma, local sigma and edge chance behind the interval.
    """

    range_m: Floats
    low_m: Floats
    high_m: Floats
    source: Names
    flags: Ints
    position_m: Floats
    covariance: Floats
    geodetic: Floats
    evidence: Floats

    @property
    def reliable(self) -> Bools:
        return self.flags == 0

    @property
    def radius_m(self) -> Floats:
        """Of the level circle that holds the true place 9 times in 10, to within 2%."""
        east, north, both = (self.covariance[:, i, j] for i, j in ((0, 0), (1, 1), (0, 1)))
        middle, spread = (east + north) / 2, np.hypot((east - north) / 2, both)
        roundness = ((middle - spread) / (middle + spread)).clip(0)
        return np.sqrt(middle + spread) * (NORMAL_90 + 0.501 * roundness**1.25)


@dataclass(frozen=True)
class ImageScale:
    """Metres that one pixel spans on the ground at the image's centre, with a 90% interval."""

    metres_per_px: float
    low: float
    high: float
    vehicles: int


@dataclass(frozen=True)
class RangedTracks:
    """Rows match across the fields. `proximity` is near, medium or far, even without a range.

    `confidence` is the chance that a track is a real object of its group.
    """

    tracks: Tracks
    ranges: Ranges
    velocity_mps: Floats
    heading_deg: Floats
    proximity: Names
    scale: ImageScale | None = None
    confidence: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        if not len(self.confidence):
            object.__setattr__(self, "confidence", np.full(len(self.tracks), np.nan))

    @property
    def speed_mps(self) -> Floats:
        return np.hypot(self.velocity_mps[:, 0], self.velocity_mps[:, 1])

    def only(self, which: Bools) -> "RangedTracks":
        rest = self.velocity_mps[which], self.heading_deg[which], self.proximity[which]
        return RangedTracks(
            self.tracks[which], self.ranges[which], *rest, self.scale, self.confidence[which]
        )


def with_intervals(
    cue: Cue,
    range_m: Floats,
    position_m: Floats,
    flags: Ints,
    state: TerrainState,
    model: ErrorModel,
    excused: Flag = EXPLAINING,
) -> Ranges:
    """Adds the interval, the verdict and the place on Earth to fused ranges."""
    quantile = np.full(len(cue), NORMAL_90)
    for source, value in model.quantiles.items():
        quantile[cue.source == source] = value
    reach = quantile * model.sigma(cue.shared, cue.local)
    answered = np.isfinite(range_m)
    sure = (reach < np.log1p(PROMISE)) & (
        model.risk(cue.shared, cue.local, cue.edge) < Cues.greatest_risk
    )
    flags = flags | cue.flags | int(state.flags) | (answered & ~sure) * int(Flag.WIDE_INTERVAL)
    flags |= (~answered & (state.viewpoint is not None)) * int(Flag.NO_TERRAIN)
    flags = np.where(answered & (flags & ~int(excused) == 0), 0, flags)
    covariance = np.full((len(cue), 3, 3), np.nan)
    if state.viewpoint is not None:
        covariance = _covariance(
            position_m - state.viewpoint.position_m, reach / NORMAL_90, state.viewpoint
        )
    return Ranges(
        range_m,
        range_m * np.exp(-reach),
        range_m * np.exp(reach),
        cue.source,
        flags,
        position_m,
        covariance,
        state.anchor.to_geodetic(position_m) if state.anchor else np.full_like(position_m, np.nan),
        np.column_stack([cue.shared, cue.local, cue.edge]),
    )


def _covariance(offset_m: Floats, sigma: Floats, view: Viewpoint) -> Floats:
    def outer(vectors: Floats) -> Floats:
        return vectors[:, :, None] * vectors[:, None, :]

    across = (offset_m**2).sum(axis=1)[:, None, None] * (np.eye(3) - outer(unit(offset_m)))
    turned = outer(np.cross(UP, offset_m)) * view.yaw_sigma**2 + across * view.tilt_sigma**2
    return outer(offset_m * sigma[:, None]) + turned + np.eye(3) * view.position_sigma_m**2
