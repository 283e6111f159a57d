"""Cues that meet a ray with the ground: landmarks, a rangefinder, and level ground.

`lift_m` raises the ground by half an object's height, since the ray through a box's centre
passes through the middle of the object and not through its foot.
"""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import Flag
from aerial_track_range.common.statistics import GATE_SIGMAS, quadrature
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.navigation.readings import rangefinder_sigma
from aerial_track_range.ranging.config import Cues
from aerial_track_range.ranging.cue import Cue
from aerial_track_range.ranging.error_model import PROMISE
from aerial_track_range.terrain.config import Ground
from aerial_track_range.terrain.state import TerrainState, Viewpoint
from aerial_track_range.terrain.surface import Patches, Surface


def from_landmarks(
    state: TerrainState,
    view: Viewpoint,
    surface: Surface,
    rays: Floats,
    patches: Patches,
    lift_m: Floats,
    lift_spread: Floats | float,
) -> Cue:
    raised = (1 + lift_m * (patches.plane @ view.world_from_camera[2])).clip(0.5, 1)
    depth_m = raised / patches.inverse_depth
    local = np.hypot(patches.sigma, lift_spread * (1 - raised) / raised)
    flags = (patches.gap > Ground.wide_gap) * int(Flag.FEW_FEATURES) | (
        patches.edge > Cues.uneven_chance
    ) * int(Flag.UNEVEN_SURFACE)
    flags |= _rangefinder_disagrees(state, view, surface) * int(Flag.CUES_DISAGREE)
    # Above the horizon, a plane drawn out from distant landmarks is as likely to be sky.
    skyward = (unit(rays) @ view.world_from_camera[2] > -Cues.lowest_sine) & (
        (patches.gap > Ground.wide_gap / 2) | (local > PROMISE)
    )
    skyward |= depth_m > Cues.farthest_m
    flags |= skyward * int(Flag.NEAR_HORIZON)
    return Cue.of("terrain", depth_m, state.scale_sigma, local, patches.edge, flags).unless(skyward)


def _rangefinder_disagrees(state: TerrainState, view: Viewpoint, surface: Surface) -> bool:
    """Whether its beam ends on smooth mapped ground, at a range that would break the promise."""
    if state.rangefinder_m is None:
        return False
    point = (state.rangefinder_m - view.position_m) @ view.world_from_camera
    if point[2] < 0.5:
        return False
    patch = surface.at(point[None] / point[2])
    if patch.gap[0] > Ground.wide_gap or patch.edge[0] > Cues.uneven_chance:
        return False
    aim = np.hypot(*patch.plane[0, :2]) / patch.inverse_depth[0] * view.tilt_sigma
    sigma = quadrature(2 * patch.sigma[0], aim, rangefinder_sigma(point[2]), state.scale_sigma)
    return bool(abs(np.log(point[2] * patch.inverse_depth[0])) > max(GATE_SIGMAS * sigma, PROMISE))


def from_level_ground(
    state: TerrainState, view: Viewpoint, rays: Floats, lift_m: Floats, known_up_m: float | None
) -> Cue:
    """Through the rangefinder's echo, else at the user's height, the last seen, or the origin's."""
    through_m, source, flags = view.position_m.copy(), "level_ground", Flag.NO_TERRAIN
    slope = Cues.unknown_slope if known_up_m is None else Cues.known_slope
    if state.rangefinder_m is not None:
        through_m, source = state.rangefinder_m, "rangefinder"
        range_m = max(float(np.linalg.norm(through_m - view.position_m)), 1e-3)
        level_m = range_m * rangefinder_sigma(range_m)
    elif known_up_m is not None:
        through_m[2], level_m = known_up_m, np.hypot(Cues.known_level_m, view.position_sigma_m)
    elif np.isfinite(state.ground_up_m):
        through_m[2], level_m = state.ground_up_m, Cues.unknown_level_m / 2
    else:
        through_m[2] = 0.0
        level_m = max(Cues.unknown_level_m, Cues.unknown_level_share * view.position_m[2])

    directions = rays @ view.world_from_camera.T
    sine = -unit(directions)[:, 2]
    grazing = sine < max(Cues.lowest_sine, GATE_SIGMAS * view.tilt_sigma)
    height_m = view.position_m[2] - through_m[2] - lift_m
    height_m = np.where(grazing | (height_m < 0.5), np.nan, height_m)
    depth_m = height_m / -directions[:, 2].clip(max=-1e-6)
    away_m = np.linalg.norm(
        (view.position_m + directions * depth_m[:, None] - through_m)[:, :2], axis=1
    )
    aim = np.hypot(view.tilt_sigma, state.focal_sigma * np.hypot(rays[:, 0], rays[:, 1]))
    shared = np.hypot(level_m / height_m, aim * np.sqrt(1 - sine**2) / sine.clip(Cues.lowest_sine))
    local = np.hypot(slope * away_m, Cues.lift_sigma * lift_m) / height_m
    shared, local = shared.clip(max=Cues.vaguest_sigma), local.clip(max=Cues.vaguest_sigma)
    bits = int(flags) | grazing * int(Flag.NEAR_HORIZON)
    return Cue.of(source, depth_m, shared, local, flags=bits).unless(depth_m > Cues.farthest_m)
