"""DJI's factory calibration in photos, and the unit of an elevation model's heights."""

import cv2
import numpy as np
import pytest
import rasterio
from PIL import ExifTags, Image

from aerial_track_range import InputError, inspect
from aerial_track_range.readers.photos import PhotoFolder
from aerial_track_range.settings import Settings

# Of the size that a Phantom 4 RTK's lens has, on its 5472 by 3648 sensor.
FX, FY, CX, CY, *DISTORTION = LENS = 3670.0, 3665.0, -12.5, 20.0, -0.268, 0.113, 4e-4, -2e-4, -0.032
CENTRE = {"CalibratedOpticalCenterX": 2736, "CalibratedOpticalCenterY": 1824}
CALIBRATED = {"CalibratedFocalLength": 3666.67, **CENTRE}
SHRUNK = 8


def photo(folder, size=(684, 456), exif=(), **tags):
    tags = {"DewarpData": " 2020-06-11;" + ",".join(map(str, LENS)), "DewarpFlag": 0} | tags
    details = Image.Exif()
    details[ExifTags.IFD.Exif] = dict(exif)
    xmp = " ".join(f'drone-dji:{name}="{value}"' for name, value in tags.items())
    Image.new("RGB", size).save(folder / "a.jpg", exif=details, xmp=xmp.encode())
    return PhotoFolder(folder, Settings())


@pytest.mark.parametrize(
    ("how", "degrees"),
    [
        (CALIBRATED, 0.01),
        ({**CALIBRATED, "size": (684, 384)}, 0.01),
        ({**CALIBRATED, "size": (608, 456)}, 0.01),
        ({"exif": {ExifTags.Base.ExifImageWidth: 5472}}, 0.01),
        ({"exif": {ExifTags.Base.FocalLengthIn35mmFilm: 24}}, 0.5),
    ],
    ids=["whole", "16:9", "4:3", "size in EXIF", "size unknown"],
)
def test_an_uncorrected_photo_gets_its_factory_calibration(tmp_path, how, degrees):
    (frame,) = photo(tmp_path, **how).frames()
    rays = np.array([[x, y, 1.0] for x in (-0.7, 0, 0.7) for y in (-0.45, 0, 0.45)])
    matrix = np.array([[FX, 0, CX], [0, FY, CY], [0, 0, 1]])
    on_sensor = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), matrix, np.array(DISTORTION))[0]
    found = frame.sensors.camera.rays(on_sensor[:, 0] / SHRUNK + np.divide(frame.size, 2))
    assert np.degrees(abs(np.arctan(found) - np.arctan(rays))).max() < degrees
    assert np.isfinite(frame.sensors.camera.rays(np.array([[0, 0], frame.size], float))).all()


def test_a_photo_that_the_aircraft_has_corrected_is_not_corrected_again(tmp_path):
    (frame,) = photo(tmp_path, DewarpFlag=1, **CALIBRATED).frames()
    assert not frame.sensors.camera.distortion
    assert frame.sensors.camera.fx == pytest.approx(3666.67 / SHRUNK)


def test_a_photo_with_damaged_tags_is_still_searched_and_counted(tmp_path, caplog):
    photos = photo(tmp_path, DewarpData="2020-06-11;3670,36", **CALIBRATED)
    (frame,) = photos.frames()
    assert frame.sensors.camera is None and photos.skipped == {"photos' tags": 1}
    assert "a.jpg has damaged tags" in caplog.text


def level_model(path, crs, unit=None):
    """1,000 units high."""
    placed = rasterio.Affine(10, 0, 1_000_000 if "2263" in crs else 500_000, 0, -10, 200_000)
    with rasterio.open(path, "w", "GTiff", 20, 20, 1, crs, placed, "float32") as file:
        file.write(np.full((1, 20, 20), 1000, np.float32))
        if unit:
            file.units = (unit,)
    return path


@pytest.mark.parametrize(
    ("crs", "unit", "metres"),
    [
        ("EPSG:32618", "ft", 304.8),
        ("EPSG:32618", "US survey foot", 304.8),
        ("EPSG:2263+6360", None, 304.8),
        ("EPSG:26918+8228", None, 304.8),
        ("EPSG:2263+5703", None, 1000),
        ("EPSG:2263", "metre", 1000),
        ("EPSG:32618", None, 1000),
    ],
)
def test_heights_are_converted_from_the_models_own_unit(tmp_path, caplog, crs, unit, metres):
    assert inspect(level_model(tmp_path / "a.tif", crs, unit))["altitude_m"] == metres
    assert "no unit" not in caplog.text


def test_a_unit_of_height_that_is_unsure_is_named(tmp_path, caplog):
    assert inspect(level_model(tmp_path / "a.tif", "EPSG:2263"))["altitude_m"] == 1000
    assert "have no unit and are taken as metres" in caplog.text
    with pytest.raises(InputError, match="are in 'fathom'"):
        inspect(level_model(tmp_path / "b.tif", "EPSG:32618", "fathom"))
