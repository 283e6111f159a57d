"""The surface behind any ray, from the landmarks around it in the image.

On a plane, inverse depth is linear in the image, so each query fits `a + b dx + c dy` to its
nearest landmarks. Several planes are tried, because those may lie on more than one surface.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import cKDTree

from aerial_track_range.common.arrays import Bools, Floats, Rows
from aerial_track_range.common.statistics import GATE_SIGMAS
from aerial_track_range.geometry.rotations import rotate, unit
from aerial_track_range.terrain.config import Ground
from aerial_track_range.terrain.state import Landmarks, Viewpoint

# The planes that are tried: through any three of the nearest four, and through three of about the
# same rank in distance.
_TRIPLES = np.array(
    [*combinations(range(4), 3), *((i, i + 2, i + 4) for i in range(Ground.neighbours - 4))]
)


@dataclass(frozen=True)
class Patches(Rows):
    """A plane for each query, as n with n.X = 1 in camera axes, and how well it is known.

    `sigma` is the relative error in depth. `edge` is the chance that the ray meets a surface 10%
    nearer or farther instead. `gap` is the angle to the nearest landmarks in sight. `span` holds
    the least and greatest inverse depth nearby, as ratios to the plane's.
    """

    plane: Floats
    inverse_depth: Floats
    sigma: Floats
    edge: Floats
    gap: Floats
    span: Floats


class Surface:
    """Needs at least `Ground.neighbours` landmarks."""

    def __init__(self, landmarks: Landmarks, viewpoint: Viewpoint) -> None:
        seen = (landmarks.position_m - viewpoint.position_m) @ viewpoint.world_from_camera
        rho = 1 / seen[:, 2].clip(1e-3)
        xy = seen[:, :2] * rho[:, None]
        kept = _not_outclassed(xy, landmarks.sigma)
        self._rho, self._xy = rho[kept], xy[kept]
        self._sigma, self._in_sight = landmarks.sigma[kept], landmarks.in_sight[kept]
        self._up = viewpoint.world_from_camera[2]
        self._tree = cKDTree(self._xy, balanced_tree=False, compact_nodes=False)

    def at(
        self, rays: Floats, ground: bool = False, expected: tuple[Floats, Floats] | None = None
    ) -> Patches:
        """`ground` asks for what an object stands on: not steep, and with nothing below it.

        `expected` is a rough depth and its relative sigma, which helps to choose between planes.
        """
        apart, near = self._tree.query(rays[:, :2], Ground.neighbours)
        usual = np.median(self._rho[near[:, :5]], axis=1)[:, None]
        rho, offset = self._rho[near] / usual, self._xy[near] - rays[:, None, :2]
        basis = np.dstack([np.ones_like(rho), offset])
        sine = (-(unit(rays) @ self._up))[:, None].clip(Ground.grazing_sine)
        noise = np.hypot(self._sigma[near] * rho, Ground.roughness * apart / sine) + 1e-3
        # Landmarks count by their inverse squared distance, and by half where only remembered.
        closeness = (1 + self._in_sight[near]) / (apart**2 + apart[:, 2:3] ** 2 / 2 + 1e-8)
        closeness /= closeness.sum(axis=1, keepdims=True)

        tries = self._tries(rays, basis, rho)
        misses = (rho[:, None] - tries @ basis.swapaxes(1, 2)) / noise[:, None]
        support = 1 / (1 + misses**2 / 2) - ground * Ground.below * (misses < -GATE_SIGMAS)
        upright = -unit(_planes(tries, rays[:, None])) @ self._up
        steep, behind = upright < np.cos(Ground.steepest), tries[..., 0] < 1e-3
        merit = (support * closeness[:, None]).sum(axis=2) + Ground.level * upright
        merit -= ground * Ground.steep * steep + 2 * behind
        if expected is not None:
            depth_m, depth_sigma = (each[:, None] for each in expected)
            off = np.log(tries[..., 0].clip(1e-3) * usual * depth_m) / depth_sigma
            merit -= Ground.expected * np.log1p(np.nan_to_num(off) ** 2 / 2)
        best = tries[np.arange(len(rays)), merit.argmax(axis=1)]
        fit, variance = _refit(best, basis, rho, noise, Ground.slope_sigma / sine)

        centre, miss = fit[:, 0].clip(1e-3), rho - rotate(basis, fit)
        doubt = closeness * np.where(ground & (miss > GATE_SIGMAS * noise), Ground.standing, 1)
        excess = np.sqrt((miss**2 - (self._sigma[near] * rho) ** 2).clip(0)) / centre[:, None]
        sigma = np.sqrt(variance / centre**2 + (doubt * excess.clip(max=0.5)).sum(axis=1) ** 2)
        ratio, edge = 1 + miss / centre[:, None], (doubt * (excess > Ground.step)).sum(axis=1)
        span = np.column_stack([ratio.min(axis=1), ratio.max(axis=1)])
        in_sight = np.sort(np.where(self._in_sight[near], apart, apart[:, -1:]), axis=1)
        gap = in_sight[:, :2].mean(axis=1)
        return Patches(_planes(fit, rays) * usual, centre * usual[:, 0], sigma, edge, gap, span)

    def _tries(self, rays: Floats, basis: Floats, rho: Floats) -> Floats:
        """Planes through three landmarks, and level planes through one."""
        corners = basis[:, _TRIPLES]
        square = corners.swapaxes(2, 3)
        through = np.linalg.solve(
            square @ corners + np.diag([0, 1e-9, 1e-9]), square @ rho[:, _TRIPLES, None]
        )
        level = np.column_stack([rays @ self._up, np.tile(self._up[:2], (len(rays), 1))])
        nearer = slice(Ground.neighbours // 2)
        drop = (basis[:, nearer] @ level[..., None]).clip(
            max=-0.02
        )  # at least 1° below the horizon
        return np.hstack([through[..., 0], level[:, None] * rho[:, nearer, None] / drop])


def _refit(
    fit: Floats, basis: Floats, rho: Floats, noise: Floats, slope_sigma: Floats
) -> tuple[Floats, Floats]:
    """Two steps of reweighted least squares. Gives each plane, and the variance of its centre."""
    ridge = (np.array([0, 1, 1]) / slope_sigma**2 + 1e-6)[:, None] * np.eye(3)
    for _ in range(2):
        miss = rho - rotate(basis, fit)
        weight = (noise + miss**2 / noise / Ground.kernel) ** -2  # Geman and McClure's
        weighted = basis.swapaxes(1, 2) * weight[:, None]
        covariance = np.linalg.inv(weighted @ basis + ridge)
        fit = fit + rotate(covariance, rotate(weighted, miss))
    return fit, covariance[:, 0, 0]


def _not_outclassed(xy: Floats, sigma: Floats) -> Bools:
    """Features born in a hover have hardly any depth, and must not crowd out well-measured ones."""
    column, row = (xy / Ground.wide_gap).clip(-31, 31).astype(int).T + 32
    best = np.full((64, 64), np.inf)
    np.minimum.at(best, (row, column), sigma)
    kept = sigma < Ground.outclassed[0] * best[row, column] + Ground.outclassed[1]
    return kept | (kept.sum() < Ground.neighbours)


def _planes(fits: Floats, rays: Floats) -> Floats:
    offset = fits[..., :1] - (fits[..., 1:] * rays[..., :2]).sum(axis=-1, keepdims=True)
    return np.concatenate([fits[..., 1:], offset], axis=-1)
