"""The terrain stage for photos: each is adjusted with its neighbours on both sides.

A survey's photos hardly show the focal length, and faults of the lens would pull it far off. So it
is held, and its error reaches the scale's as that of a considered parameter.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.estimation.calibration import Calibration, focal_sigma, viewpoint
from aerial_track_range.estimation.config import Integrity, Keyframes, Noise
from aerial_track_range.estimation.factors.navigation_attitude import attitude_covariance
from aerial_track_range.estimation.gross_errors import heading_errors
from aerial_track_range.estimation.integrity import chi2_inflation, consistent
from aerial_track_range.estimation.observations import View
from aerial_track_range.estimation.solution import Solution
from aerial_track_range.estimation.state import corrected_attitude, lens_of
from aerial_track_range.estimation.window import Window
from aerial_track_range.estimation.window_adjustment import adjust_window
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.motion.features import Features
from aerial_track_range.navigation.buffer import NavPoses
from aerial_track_range.navigation.grades import GRADES
from aerial_track_range.navigation.readings import Fix, Sensors
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.landmark_map import near_view
from aerial_track_range.terrain.state import Landmarks, Poses, TerrainState

# Gimbals differ tenfold in steadiness.
_GIMBAL_SIGMAS = np.radians([0.07, 1.0])


@dataclass(frozen=True)
class _Photo:
    """`turns` are the errors of its heading that its neighbours have shown."""

    view: View
    camera: Camera
    position_m: Floats
    logged_attitude: Floats
    anchor: Anchor | None
    turns: list[float] = field(default_factory=list)

    def attitude(self) -> tuple[Floats, float]:
        """The logged one, turned where its heading is far off; and the heading's sigma."""
        turns = np.exp(1j * np.array(self.turns or [0.0]))
        median = float(np.angle(turns[np.abs(turns[:, None] - turns).sum(axis=1).argmin()]))
        if abs(median) < Integrity.gross_heading:
            return self.logged_attitude, Noise.photo_yaw
        return rotations.exp(median * rotations.UP) @ self.logged_attitude, Integrity.gross_heading


class PhotoMapper:
    """Each `update` gives the terrain of the photo `delay` before, and `flush` that of the rest."""

    delay = Keyframes.neighbours

    def __init__(self, settings: Settings) -> None:
        self._grade = GRADES[settings.navigation]
        self._photos: list[_Photo | TerrainState] = []

    def reset(self) -> None:
        self._photos.clear()

    @property
    def keyframe_stamps(self) -> set[int]:
        return {each.view.stamp_ns for each in self._posed().values()}

    def add_measurements(self, sensors: Sensors) -> None:
        """A photo's readings are of no use without it."""

    def update(self, stamp_ns: int, features: Features, sensors: Sensors) -> TerrainState | None:
        del self._photos[: -2 * self.delay]
        self._photos.append(self._photo(stamp_ns, features, sensors))
        ready = len(self._photos) - 1 - self.delay
        return self._terrain(ready) if ready >= 0 else None

    def flush(self) -> Iterator[TerrainState]:
        return map(self._terrain, range(len(self._photos))[-self.delay :])

    def _posed(self) -> dict[int, _Photo]:
        return {n: each for n, each in enumerate(self._photos) if isinstance(each, _Photo)}

    def _photo(self, stamp_ns: int, features: Features, sensors: Sensors) -> _Photo | TerrainState:
        pose, camera, mount = sensors.body_pose, sensors.camera, sensors.mount
        if pose is None or camera is None or mount is None:
            flags = NONE if pose and mount else Flag.NO_NAVIGATION
            return TerrainState(flags | (NONE if camera else Flag.NO_CAMERA), camera)
        fixes = (each for each in sensors.readings if isinstance(each, Fix))
        anchor = next((Anchor(fix.geodetic, pose.position_m, fix.datum) for fix in fixes), None)
        attitude = rotations.from_quaternion(pose.quaternion_xyzw) @ mount.body_from_camera
        photo = _Photo(
            View.of(stamp_ns, features, camera), camera, pose.position_m, attitude, anchor
        )
        for earlier in self._posed().values():
            attitudes = np.stack([earlier.logged_attitude, attitude])
            travel_m = photo.position_m - earlier.position_m
            if (turns := heading_errors(earlier.view, photo.view, attitudes, travel_m)) is not None:
                earlier.turns.append(turns[0])
                photo.turns.append(turns[1])
        return photo

    def _terrain(self, number: int) -> TerrainState:
        if isinstance(own := self._photos[number], TerrainState):
            return own
        numbers, focal = self._linked(number), focal_sigma(self._grade, own.camera)
        solution = self._adjust(numbers, number)
        if solution is None or not consistent(solution):  # a faulty photo should not spoil far ones
            numbers = [n for n in numbers if abs(n - number) <= 2]
            solution = self._adjust(numbers, number)
        if solution is None or solution.scale_sigma > Keyframes.worst_sigma:
            # Nothing has checked the heading, which is sometimes logged the wrong way round.
            flags = Flag.SHORT_BASELINE | Flag.NAVIGATION_MISMATCH
            covariance = Calibration().prior(self._grade, own.camera).covariance
            view = viewpoint(own.position_m, own.attitude()[0], covariance, self._grade)
            return TerrainState(flags, own.camera, view, focal_sigma=focal, anchor=own.anchor)

        index, depths = numbers.index(number), solution.depths[solution.depths.usable]
        pose = solution.poses.at(index)
        landmarks = Landmarks(depths.position_m, depths.sigma, np.isin(depths.ids, own.view.ids))
        checked = landmarks.in_sight | (depths.views > 2)
        landmarks = landmarks[checked & near_view(landmarks, own.camera, *pose)]
        return TerrainState(
            NONE if consistent(solution) else Flag.NAVIGATION_MISMATCH,
            own.camera,
            viewpoint(*pose, solution.covariance, self._grade),
            lens_of(solution.calibration),
            landmarks,
            solution.scale_sigma,
            focal,
            anchor=own.anchor,
            ground_up_m=landmarks.ground_up_m,
            keyframes=solution.poses,
        )

    def _linked(self, number: int) -> list[int]:
        """The neighbours that a chain of shared features ties to this photo."""
        near = {n: each.view for n, each in self._posed().items() if abs(n - number) <= self.delay}
        linked = [number]
        for reached in linked:
            linked += [n for n in near if n not in linked and near[n].matches(near[reached])]
        return sorted(linked)

    def _adjust(self, numbers: list[int], own: int) -> Solution | None:
        """Twice, where there are enough photos to show how steady the gimbal is. A steady one keeps
        the strip from bending."""
        posed, grade, count = self._posed(), self._grade, len(numbers)
        photos, still = [posed[n] for n in numbers], np.zeros((count, 3))
        attitudes, yaw_sigma = map(
            np.array, zip(*(each.attitude() for each in photos), strict=True)
        )
        stamps_ns, position_m = (
            np.array(x) for x in ([p.view.stamp_ns for p in photos], [p.position_m for p in photos])
        )
        position_sigma_m = np.full(count, np.hypot(grade.position_jitter_m, Noise.trigger_m))
        prior = Calibration().prior(grade, posed[own].camera)
        held = {"focal": focal_sigma(grade, posed[own].camera)}

        def adjust(poses: Poses, calibration: Floats, tilt_sigma: float) -> Solution | None:
            sigmas, epochs = (position_sigma_m, np.full(count, tilt_sigma)), np.zeros(count, int)
            nav = NavPoses(
                stamps_ns, position_m, still, attitudes, still, *sigmas, epochs, epochs == 0
            )
            covariance = attitude_covariance(nav, grade) + np.diag(
                np.kron(yaw_sigma**2, rotations.UP)
            )
            problem = Window([each.view for each in photos], poses, nav), calibration, prior, grade
            return adjust_window(
                *problem, covariance, held, numbers.index(own), iterations=2 * Keyframes.iterations
            )

        tilt_sigma = np.hypot(np.radians(grade.attitude_jitter_deg), Noise.photo_tilt)
        solution = adjust(Poses(stamps_ns, position_m, attitudes), prior.mean, tilt_sigma)
        if solution and count > Integrity.keyframes_to_trust:
            solution = adjust(
                solution.poses, solution.calibration, _tilt_scatter(solution, attitudes)
            )
        return solution and replace(
            solution, scale_sigma=solution.scale_sigma * chi2_inflation(solution)
        )


def _tilt_scatter(solution: Solution, logged: Floats) -> float:
    """By the median absolute deviation."""
    expected = corrected_attitude(logged, solution.calibration)
    tilts = rotations.log(solution.poses.world_from_camera @ expected.swapaxes(1, 2))[:, :2]
    scatter = 2 * np.median(np.abs(tilts - np.median(tilts, axis=0)), axis=0).max()
    return float(np.clip(scatter, *_GIMBAL_SIGMAS))
