"""An elevation model in any coordinate system, resampled around the aircraft."""

from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates

from aerial_track_range.arrays import Floats
from aerial_track_range.errors import InputError
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.optional import require

REACH_M = 1500.0
_CELL_M = 3.0
_RECENTRE_M = 300.0


class ElevationModel:
    """Heights are NaN off the model and in its holes."""

    def __init__(self, path: Path) -> None:
        self._rasterio = require("rasterio", "An elevation model")
        self._path = path
        try:
            with self._rasterio.open(path) as source:
                placed = source.crs is not None
        except (self._rasterio.errors.RasterioError, OSError) as error:
            raise InputError(f"{path} cannot be read as an elevation model: {error}") from error
        if not placed:
            raise InputError(f"The elevation model {path} names no coordinate system.")
        self._centre: Floats | None = None
        self._heights: Floats = np.zeros((0, 0))

    def facts(self) -> dict[str, object]:
        """Its grid, and the place and height of its middle."""
        with self._rasterio.open(self._path) as source:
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
        cells = [middle - north / _CELL_M, middle + east / _CELL_M]
        heights = map_coordinates(self._heights, cells, order=1, cval=np.nan)
        return heights - anchor.geodetic[2] + anchor.position_m[2]

    def _read(self, latitude_deg: float, longitude_deg: float) -> Floats:
        warp, half_m = require("rasterio.warp", "An elevation model"), REACH_M + _RECENTRE_M
        heights = np.full((round(2 * half_m / _CELL_M),) * 2, np.nan, np.float32)
        with self._rasterio.open(self._path) as source:
            warp.reproject(
                self._rasterio.band(source, 1),
                heights,
                src_nodata=source.nodata,
                dst_crs=f"+proj=tmerc +lat_0={latitude_deg} +lon_0={longitude_deg} +datum=WGS84",
                dst_transform=self._rasterio.Affine(_CELL_M, 0, -half_m, 0, -_CELL_M, half_m),
                dst_nodata=np.nan,
                resampling=warp.Resampling.bilinear,
            )
            heights = heights * source.scales[0] + source.offsets[0]
        # Some models mark holes with -9999 or -32768 without declaring it.
        return np.where(np.abs(heights - 4250) < 4750, heights, np.nan)
