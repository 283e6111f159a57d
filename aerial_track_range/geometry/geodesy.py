"""Ties the odometry frame to the Earth."""

from dataclasses import dataclass

import numpy as np
import pymap3d

from aerial_track_range.arrays import Floats


@dataclass(frozen=True)
class Anchor:
    """One place, given both as latitude, longitude and altitude and in the odometry frame."""

    geodetic: tuple[float, float, float]
    position_m: Floats
    datum: str

    def to_geodetic(self, positions_m: Floats) -> Floats:
        """Latitude, longitude and altitude along the last axis; NaN stays NaN."""
        known = np.isfinite(positions_m).all(axis=-1)
        east, north, up = (positions_m[known] - self.position_m).T
        geodetic = np.full(positions_m.shape, np.nan)
        if known.any():
            found = pymap3d.enu2geodetic(east, north, up, *self.geodetic)
            geodetic[known] = np.column_stack(found)
        return geodetic

    def to_local(self, geodetic: Floats) -> Floats:
        latitude, longitude, altitude = np.moveaxis(geodetic, -1, 0)
        local = pymap3d.geodetic2enu(latitude, longitude, altitude, *self.geodetic)
        return np.stack(local, axis=-1) + self.position_m
