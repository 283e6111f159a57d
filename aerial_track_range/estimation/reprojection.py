"""The measurement model: a feature seen in a host view, predicted in another view.

A feature is its ray `b` in the host and an inverse depth `rho`. In homogeneous world coordinates
it is `Y = R_host b + rho p_host`, and another camera sees it along `R' (Y - rho p)`.

Poses are perturbed by a twist `(v, phi)` about the world's origin: `R <- Exp(phi) R` and
`p <- Exp(phi) p + v`. Moving the host then has exactly the opposite effect to moving the viewer.
"""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.geometry import rotations


@dataclass(frozen=True)
class View:
    """One image's features as rays (x, y, 1). `pixel` is the angle of one measured pixel."""

    stamp_ns: int
    ids: Ints
    rays: Floats
    pixel: float


@dataclass(frozen=True)
class Prediction:
    """Where features should be, and the derivatives of that: rows by 2 by the quantity's size."""

    xy: Floats
    by_world: Floats
    jacobian_pose: Floats
    by_inverse_depth: Floats
    in_front: Floats


def predict(
    world_rays: Floats, inverse_depth: Floats, host_m: Floats, viewer_m: Floats, viewer: Floats
) -> Prediction:
    """`viewer` is `world_from_camera`; the poses may be one for all rows or one for each."""
    rho, baseline = inverse_depth[:, None], host_m - viewer_m
    axes = np.swapaxes(viewer, -1, -2)
    seen = rotations.rotate(axes, world_rays + rho * baseline)
    depth = seen[:, 2:].clip(0.05)
    xy = seen[:, :2] / depth
    g = (axes[..., :2, :] - xy[..., None] * axes[..., 2:, :]) / depth[..., None]
    y = (world_rays + rho * host_m)[:, None]
    jacobian_pose = np.empty((len(xy), 2, 6))
    jacobian_pose[..., :3] = -rho[..., None] * g
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        jacobian_pose[..., 3 + i] = g[..., j] * y[..., k] - g[..., k] * y[..., j]
    return Prediction(
        xy, g, jacobian_pose, rotations.rotate(g, baseline), (seen[:, 2] > 0.05) * 1.0
    )


def moved(position_m: Floats, world_from_camera: Floats, twist: Floats) -> tuple[Floats, Floats]:
    turn = rotations.exp(twist[..., 3:])
    return rotations.rotate(turn, position_m) + twist[..., :3], turn @ world_from_camera


def cauchy_weights(squared_px: Floats) -> Floats:
    """Wide while everything is far off, and tight once most features fit."""
    return 1 / (1 + squared_px / max(0.2, 5 * float(np.median(squared_px))))
