"""Depth from how large an object of known size looks.

A box depends on the object's heading as much as on its size. So each usual body of the class is
turned through all headings, and weighed by how well it explains the shape of the box.
"""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Names, Rows
from aerial_track_range.common.classes import Catalogue, ObjectClass
from aerial_track_range.common.statistics import student_t
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.ranging.config import Boxes

_HEADINGS = np.linspace(0, np.pi, 24, endpoint=False)
# Shares of a vehicle's height at which its sides start and end, and of its width in the roof.
_SILL, _WAIST, _ROOF_WIDTH = 0.08, 0.62, 0.82


@dataclass(frozen=True)
class BoxObservations(Rows):
    """Boxes as the ray (x, y, 1) through the centre and the extent in those units.

    `pixel` is the angle of one pixel, and `cut_off` marks a box on the image's edge.
    """

    rays: Floats
    extent: Floats
    pixel: Floats
    classes: Names
    scores: Floats
    cut_off: Bools
    edge_angle: Floats


@dataclass(frozen=True)
class SizeFit(Rows):
    """Objects by supposed vertical: log depth, its sigma, and the likelihood of the box's shape."""

    log_depth: Floats
    sigma: Floats
    likelihood: Floats


def fit_sizes(observed: BoxObservations, ups: Floats, catalogue: Catalogue) -> SizeFit:
    """`ups` are one or more directions of the vertical in camera axes. NaN for unknown classes."""
    results = np.full((3, len(observed), len(ups)), np.nan)
    for name in set(observed.classes.tolist()) & set(catalogue.classes):
        rows = observed.classes == name
        results[:, rows] = _fit_class(observed[rows], ups, catalogue.classes[name])
    return SizeFit(*results)


def _fit_class(
    observed: BoxObservations, ups: Floats, kind: ObjectClass
) -> tuple[Floats, Floats, Floats]:
    if not kind.height_m:
        log_depth = np.log(kind.bodies[0].width_m / observed.extent[:, :1]) + np.zeros(len(ups))
        return log_depth, np.full_like(log_depth, Boxes.width_only), np.ones_like(log_depth)
    across = unit(np.array([1.0, 0, 1e-6]) - ups * ups[:, :1])
    ahead = np.cross(ups, across)
    cosine, sine = np.cos(_HEADINGS)[:, None, None], np.sin(_HEADINGS)[:, None, None]
    axes = np.stack(
        np.broadcast_arrays(cosine * across + sine * ahead, cosine * ahead - sine * across, ups),
        axis=-1,
    )
    # Indices: object, heading, vertical, image axis, then body axis or body.
    shown = axes[..., :2, :] - observed.rays[:, None, None, :2, None] * axes[..., 2:, :]
    log_extent_m = np.log(_extents_m(np.abs(shown), kind))
    depths = log_extent_m - np.log(observed.extent)[:, None, None, :, None]
    noise = ((observed.pixel[:, None] / observed.extent) ** 2 + Boxes.shape**2)[
        :, None, None, :, None
    ]
    if kind.group == "person":  # their width varies, and their height does not
        noise = noise + Boxes.stride**2 * (log_extent_m < 0)
    total = noise.sum(axis=3)
    mismatch = (depths[..., 0, :] - depths[..., 1, :]) ** 2 / total
    weight = (
        np.array([body.share for body in kind.bodies])
        * student_t(mismatch, freedom=6)
        / np.sqrt(total)
    )
    weight *= _heading_likelihood(shown, observed.edge_angle)[..., None]
    depth = (depths * noise[..., ::-1, :]).sum(axis=3) / total
    likelihood = weight.sum(axis=(1, 3))
    weight /= likelihood[:, None, :, None]
    mean = (weight * depth).sum(axis=(1, 3))
    spread = (depth - mean[:, None, :, None]) ** 2 + noise.prod(axis=3) / total * np.maximum(
        mismatch, 1
    )
    return (
        mean,
        np.sqrt((weight * spread).sum(axis=(1, 3)) + kind.spread**2),
        likelihood / len(_HEADINGS),
    )


def _heading_likelihood(shown: Floats, edge_angle: Floats) -> Floats:
    """How well the length or width of each hypothesis lines up with the edges; 1 if unknown."""
    apart = np.arctan2(shown[..., 1, :2], shown[..., 0, :2]) - edge_angle[:, None, None, None]
    aligned = (
        np.exp(-((np.sin(apart) / Boxes.edge_sigma) ** 2) / 2)
        * (np.pi / 2) ** 0.5
        / Boxes.edge_sigma
    )
    return np.nan_to_num(aligned @ Boxes.edge_shares + 1 - sum(Boxes.edge_shares), nan=1.0)


def _extents_m(shown: Floats, kind: ObjectClass) -> Floats:
    """Each body's extent, given how much of its length, width and height a direction shows.

    A vehicle is a block with a smaller roof above it; anything else is an ellipsoid.
    """
    length, width, height, roof = np.array(
        [(b.length_m, b.width_m, b.height_m, b.roof) for b in kind.bodies]
    ).T
    along, across, up = shown[..., :1] * length, shown[..., 1:2] * width, shown[..., 2:] * height
    if kind.group != "vehicle":
        return np.sqrt(along**2 + across**2 + up**2)
    half = (along + across) / 2
    top = np.maximum(half + _WAIST * up, (roof * along + _ROOF_WIDTH * across) / 2 + up)
    return top + half - _SILL * up


def level_camera_ups(down_deg: Floats) -> Floats:
    """The vertical in the axes of a camera that is tilted down and not rolled."""
    down = np.radians(down_deg)
    return np.column_stack([np.zeros_like(down), -np.cos(down), -np.sin(down)])


def blend(log_depth: Floats, sigma: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Depth and relative sigma of a mixture along the last axis."""
    weight = weight / weight.sum(axis=-1, keepdims=True).clip(1e-300)
    mean = (weight * log_depth).sum(axis=-1)
    return np.exp(mean), np.sqrt(
        (weight * ((log_depth - mean[..., None]) ** 2 + sigma**2)).sum(axis=-1)
    )
