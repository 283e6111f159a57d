"""An elevation model in any coordinate system, resampled around the aircraft."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import map_coordinates

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.optional import require
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.ranging.elevation_cue import CELL_M, REACH_M

_RECENTRE_M = 300.0
# By the names that GDAL, PROJ and Esri give them, without case, spaces and punctuation.
_UNITS_M = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("ft", "foot", "feet", "internationalfoot", "footintl"), 0.3048),
    **dict.fromkeys(("usft", "ftus", "footus", "ussurveyfoot", "ussurveyfeet"), 1200 / 3937),
    **dict.fromkeys(("dm", "decimetre", "decimeter"), 0.1),
    **dict.fromkeys(("cm", "centimetre", "centimeter"), 0.01),
}

_log = logging.getLogger(__name__)


class ElevationModel:
    """Heights are NaN off the model and in its holes."""

    def __init__(self, path: Path) -> None:
        self._rasterio = require("rasterio", "An elevation model")
        self._path = path
        with self._opened() as source:
            if source.crs is None:
                raise InputError(f"The elevation model {path} names no coordinate system.")
            self._unit_m = _height_unit_m(source, path)
        self._centre: Floats | None = None
        self._heights: Floats = np.zeros((0, 0))

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """A file may open well, and prove damaged only where it is read."""
        errors = self._rasterio.errors
        try:
            with self._rasterio.open(self._path) as source:
                yield source
        except (
            errors.RasterioError,
            self._rasterio._err.CPLE_BaseError,
            OSError,
            ValueError,
        ) as error:
            raise InputError(
                f"{self._path} cannot be read as an elevation model: {error}"
            ) from error

    def facts(self) -> dict[str, object]:
        """Its grid, and the place and height of its middle."""
        with self._opened() as source:
            middle = source.xy(source.height / 2, source.width / 2, offset="ul")
            warp = require("rasterio.warp", "An elevation model")
            (longitude,), (latitude,) = warp.transform(source.crs, "EPSG:4326", *zip(middle))
            grid = {"crs": source.crs.to_string(), "width": source.width, "height": source.height}
            cell_m = source.res[1] * (
                111_000 if source.crs.is_geographic else source.crs.linear_units_factor[1]
            )
        up_m = self.up_m(Anchor((latitude, longitude, 0.0), np.zeros(3), ""), np.zeros((1, 3)))[0]
        place = {"latitude_deg": latitude, "longitude_deg": longitude}
        return grid | place | {"cell_m": round(cell_m, 2), "altitude_m": round(float(up_m), 2)}

    def up_m(self, anchor: Anchor, positions_m: Floats) -> Floats:
        """The model's height under each position, in the odometry frame if the datums agree."""
        if (
            self._centre is None
            or np.hypot(*(anchor.to_local(self._centre) - anchor.position_m)[:2]) > _RECENTRE_M
        ):
            self._centre = np.array(anchor.geodetic)
            self._heights = self._read(*anchor.geodetic[:2])
        east, north, _ = np.moveaxis(positions_m - anchor.to_local(self._centre), -1, 0)
        middle = len(self._heights) / 2 - 0.5
        cells = [middle - north / CELL_M, middle + east / CELL_M]
        heights = map_coordinates(self._heights, cells, order=1, cval=np.nan)
        return heights - anchor.geodetic[2] + anchor.position_m[2]

    def _read(self, latitude_deg: float, longitude_deg: float) -> Floats:
        warp, half_m = require("rasterio.warp", "An elevation model"), REACH_M + _RECENTRE_M
        heights = np.full((round(2 * half_m / CELL_M),) * 2, np.nan, np.float32)
        with self._opened() as source:
            warp.reproject(
                self._rasterio.band(source, 1),
                heights,
                src_nodata=source.nodata,
                dst_crs=f"+proj=tmerc +lat_0={latitude_deg} +lon_0={longitude_deg} +datum=WGS84",
                dst_transform=self._rasterio.Affine(CELL_M, 0, -half_m, 0, -CELL_M, half_m),
                dst_nodata=np.nan,
                resampling=warp.Resampling.bilinear,
            )
            heights = (heights * source.scales[0] + source.offsets[0]) * self._unit_m
        # Some models mark holes with -9999 or -32768 without declaring it.
        return np.where(np.abs(heights - 4250) < 4750, heights, np.nan)


def _height_unit_m(source: Any, path: Path) -> float:
    """The band's own unit, else that of a compound coordinate system's vertical axis."""
    remedy = f"name its unit with: rio edit-info --units ft {path}"
    if unit := source.units[0] or source.crs.to_dict().get("vunits"):
        if (metres := _UNITS_M.get(re.sub("[^a-z]", "", unit.lower()))) is None:
            raise InputError(f"The heights of {path} are in {unit!r}. If that is feet, {remedy}")
        return metres
    if source.crs.is_projected and source.crs.linear_units_factor[1] != 1:
        _log.warning(
            "The grid of %s is in %s, but its heights have no unit and are taken as metres. If "
            "they are feet, %s",
            *(path, source.crs.linear_units, remedy),
        )
    return 1.0
