"""Ties the odometry frame to the Earth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymap3d
from pymap3d import rcurve

from aerial_track_range.common.arrays import Floats

_NEAR_M = 50.0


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

    @cached_property
    def per_m(self) -> Floats:
        """Takes a short step east, north and up to one of latitude, longitude and altitude."""
        latitude = np.radians(self.geodetic[0])
        north_m, east_m = (
            radius(self.geodetic[0]) + self.geodetic[2]
            for radius in (rcurve.meridian, rcurve.transverse)
        )
        north, east = np.degrees([1 / north_m, 1 / (east_m * np.cos(latitude))])
        return np.array([[0, east, 0], [north, 0, 0], [0, 0, 1]])

    def near(self, position_m: Floats) -> Floats:
        """As `to_geodetic` for one position, and far quicker for one within 50 m."""
        offset_m = position_m - self.position_m
        if offset_m @ offset_m < _NEAR_M**2 and abs(self.geodetic[1]) < 179.9:
            return self.geodetic + offset_m @ self.per_m
        return self.to_geodetic(position_m[None])[0]

    def to_local(self, geodetic: Floats) -> Floats:
        latitude, longitude, altitude = np.moveaxis(geodetic, -1, 0)
        local = pymap3d.geodetic2enu(latitude, longitude, altitude, *self.geodetic)
        return np.stack(local, axis=-1) + self.position_m
