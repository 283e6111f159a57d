"""A seeded descent onto a site with real depth: a perspective camera over level ground, on which
people and boxes stand and cast shadows. The ground is a picture, mirrored at its edges."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.grades import GRADES
from aerial_track_range.navigation.readings import BodyPose, Mount, Sensors
from aerial_track_range.simulation import props
from aerial_track_range.simulation.noise import random_field
from aerial_track_range.simulation.props import Card
from aerial_track_range.simulation.waves import Waves

OBSTACLES = (*props.POSTURES, "box")
_FIELD_OF_VIEW_DEG, _ODOMETRY_HZ = 70.0, 30
_SUN_WIDTH = np.radians(0.53)
_SHADE = np.array([0.56, 0.48, 0.45], np.float32)  # only the blue sky lights a shadow
_ARRIVAL_S = 2.4
_SMALLEST_M, _SMALLEST_PX = 0.4, 8
_MOUNT = Mount(rotations.body_from_camera(90), np.zeros(3))


@dataclass(frozen=True)
class Site:
    """`obstacle` is one of `OBSTACLES` and `pad` one of `props.PADS`; empty for none.

    An obstacle that `arrives` walks in if it is upright or crouching, and else appears at once.
    A `smallest` one is a box of 0.4 m, from the height at which it is 8 px across.
    A `camouflaged` box is cut from the ground's picture, and a person is dressed in the colour of
    shaded ground. Neither casts a shadow. One who `follows` keeps their place in the image.
    A `stain` is flat and of no known shape. `water` puts waves in place of the ground.
    """

    seed: int
    obstacle: str = ""
    arrives: bool = False
    smallest: bool = False
    camouflaged: bool = False
    follows: bool = False
    water: bool = False
    pad: str = ""
    stain: bool = False
    own_shadow: bool = False
    downwash: bool = False
    navigation: bool = False
    size: tuple[int, int] = (640, 360)
    fps: int = 10
    seconds: float = 4.0


@dataclass(frozen=True)
class SiteShot:
    """`across_px` is the obstacle's narrowest width while its middle is in the middle half of the
    image, and else 0."""

    frame: Frame
    across_px: float


class Descent:
    """It starts 6 to 22 m up, and loses 6% to 22% of its height a second. It drifts, turns and
    rocks, and the exposure changes. The sun casts shadows in half of all descents."""

    def __init__(self, site: Site, ground: Image, cut_out: Image | None = None) -> None:
        self._site, rng = site, np.random.default_rng(site.seed)
        reach = max(round(0.8 * site.size[0] - len(ground) / 2), 0)
        self._ground = np.pad(ground, ((reach, reach), (reach, reach), (0, 0)), "symmetric")
        self._camera = camera = Camera.spanning(*site.size, _FIELD_OF_VIEW_DEG)
        self._start_m, self._sinking = rng.uniform(6, 22), rng.uniform(0.06, 0.22)
        if site.smallest:
            self._start_m, self._sinking = camera.fx * _SMALLEST_M / _SMALLEST_PX, 0.04
        self._heading, self._turning = rng.uniform(0, 2 * np.pi), rng.normal(0, 0.08)
        self._phases, self._drift = rng.uniform(0, 2 * np.pi, 6), rng.normal(0, 0.006, 2)
        self._texel_m = rng.uniform(0.8, 1.1) * self._start_m / camera.fx
        end_m = self._start_m * np.exp(-self._sinking * site.seconds)
        room_m = site.size[1] / 4 / camera.fx * end_m  # from the last zone's middle to its edge
        # The aircraft's shadow lies opposite the sun, so only a high sun puts it in the zone.
        slant = rng.uniform(0.06, 0.2) if site.own_shadow else rng.uniform(0.3, 1.2)
        self._light = slant * _direction(rng)
        self._sunny, self._span_m = site.own_shadow or rng.random() < 0.5, rng.uniform(0.5, 1.2)
        self._flats = []
        if site.pad:
            side_m = max(rng.uniform(0.8, 2.2) * room_m, 1.0)
            self._flats.append(props.flat(props.pad(rng, site.pad), side_m))
        if site.stain:
            patch = props.flat(props.stain(rng), rng.uniform(0.4, 1.0))
            self._flats.append(patch.placed(0.7 * room_m * _direction(rng), 0))
        self._rest_m, self._way = rng.uniform(0, 0.8) * room_m * _direction(rng), _direction(rng)
        corner_m = np.hypot(*site.size) / 4 / camera.fx * self._start_m  # a walker starts beyond it
        self._speed_mps, self._solids = rng.uniform(1.3, 1.6) * corner_m / _ARRIVAL_S, []
        if site.obstacle == "box":
            size_m = rng.uniform(_SMALLEST_M, _SMALLEST_M if site.smallest else 0.8, 3)
            self._solids = props.box(rng, size_m, rng.uniform(20, 235, 3))
        elif site.obstacle:
            figure = props.drawn_person(rng) if cut_out is None else cut_out
            self._solids = props.person(figure, site.obstacle)
        if site.camouflaged:
            self._sunny, self._solids = False, [self._camouflage(card) for card in self._solids]
        self._waves = Waves(rng, self._texel_m, ground.mean(axis=(0, 1))) if site.water else None

    def _camouflage(self, card: Card) -> Card:
        texture = card.texture.copy()
        if self._site.obstacle != "box":
            texture[..., :3] = self._ground.mean(axis=(0, 1)) * _SHADE
            return Card(texture, card.corners_m)
        sides_m = np.linalg.norm(card.corners_m[[1, 3]] - card.corners_m[0], axis=1)
        width, height = np.ceil(sides_m / self._texel_m).astype(int)
        patch = self._ground[:height, :width]
        return Card(np.dstack([patch, np.full_like(patch[..., 0], 255)]), card.corners_m)

    def shots(self) -> Iterator[SiteShot]:
        site, rng = self._site, np.random.default_rng([self._site.seed, 1])
        for index, sensors in enumerate(self.sensors()):
            time_s = index / site.fps
            image, across_px = self._rendered(time_s, rng)
            image *= 1 + 0.12 * np.sin(1.3 * time_s + self._phases[5])
            image += 2 * rng.standard_normal(image.shape[:2], np.float32)[..., None]
            pixels = image.clip(0, 255).astype(np.uint8)
            yield SiteShot(Frame(index + 1, index * NS // site.fps, pixels, sensors), across_px)

    def sensors(self) -> Iterator[Sensors]:
        """For each frame. Navigation has the jitter, tilt bias and drift of the typical grade."""
        site = self._site
        rng = np.random.default_rng([self._site.seed, 2])
        grade = GRADES["typical"]
        tilt = rotations.exp(np.radians(grade.tilt_bias_deg) * rng.normal(0, (1, 1, 0)))
        drift_mps, sample = rng.normal(0, grade.velocity_mps, 3), -_ODOMETRY_HZ // 2
        for index in range(round(site.seconds * site.fps)):
            readings = []
            while site.navigation and (time_s := sample / _ODOMETRY_HZ) < index / site.fps + 0.1:
                position_m, attitude = self._pose(time_s)
                position_m += drift_mps * time_s + rng.normal(0, grade.position_jitter_m, 3)
                jitter = rotations.exp(rng.normal(0, np.radians(grade.attitude_jitter_deg), 3))
                quaternion = rotations.to_quaternion(jitter @ tilt @ attitude)
                readings.append(BodyPose(round(time_s * NS), position_m, quaternion))
                sample += 1
            yield Sensors(self._camera, _MOUNT, tuple(readings)) if site.navigation else Sensors()

    def _pose(self, time_s: float) -> tuple[Floats, Floats]:
        """The body's position, and its rotation into the world."""
        height_m = self._start_m * np.exp(-self._sinking * time_s)
        sway = 0.01 * np.sin(1.7 * time_s + self._phases[:2])
        over_m = height_m * (self._drift * (time_s - self._site.seconds) + sway)
        rocking = np.radians(0.15) * np.sin(4 * time_s + self._phases[2:4])
        yaw = rotations.exp(np.array([0, 0, self._heading + self._turning * time_s]))
        return np.r_[over_m, height_m], yaw @ rotations.exp(np.r_[rocking, 0])

    def _rendered(self, time_s: float, rng: np.random.Generator) -> tuple[Floats, float]:
        position_m, attitude = self._pose(time_s)
        size, turn = self._site.size, self._phases[4]

        def pixels(points_m: Floats) -> Floats:
            return self._camera.pixels((points_m - position_m) @ attitude @ _MOUNT.body_from_camera)

        def shadow(card: Card) -> Floats:
            on_ground_m = card.corners_m + card.corners_m[:, 2:] * np.r_[self._light, -1]
            return _layer(card.texture, pixels(on_ground_m), size)[1]

        ground = self._waves.picture(time_s, len(self._ground)) if self._waves else self._ground
        view = _mapping(ground, pixels(props.flat(ground, len(ground) * self._texel_m).corners_m))
        image: Floats = cv2.warpPerspective(
            ground, view, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        ).astype(np.float32)
        if self._site.downwash:
            image = _blown(image, rng)
        for card in self._flats:
            _paste(
                image, *_layer(card.texture, pixels(card.placed(np.zeros(2), turn).corners_m), size)
            )
        solids, shade = self._obstacle(time_s), np.zeros(size[::-1], np.float32)
        for card in solids if self._sunny else ():
            shade = np.maximum(shade, shadow(card))
        covered = np.zeros_like(shade)
        image *= 1 - shade[..., None] * (1 - _SHADE)
        # Of a convex solid, the faces nearest the camera come last.
        for card in sorted(solids, key=lambda c: -np.linalg.norm(c.corners_m.mean(0) - position_m)):
            colours, opacity = _layer(card.texture, pixels(card.corners_m), size)
            _paste(image, colours, opacity)
            covered = np.maximum(covered, opacity)
        if self._site.own_shadow:
            outline_m = props.flat(props.multirotor(), self._span_m).corners_m @ attitude.T
            own = shadow(Card(props.multirotor(), outline_m + position_m))
            own = cv2.GaussianBlur(own, (0, 0), self._camera.fx * _SUN_WIDTH / 4)
            image *= 1 - (own * (1 - shade))[..., None] * (1 - _SHADE)
        return image, _across_px(covered, size)

    def _obstacle(self, time_s: float) -> list[Card]:
        early_s = max(_ARRIVAL_S - time_s, 0) * self._site.arrives
        if early_s and self._site.obstacle in ("lying", "box"):
            return []
        where_m = self._rest_m - self._way * self._speed_mps * early_s
        if self._site.follows:
            position_m = self._pose(time_s)[0]
            where_m = position_m[:2] + 0.15 * self._way * (position_m[2] - 1)
        return [card.placed(where_m, float(np.arctan2(*self._way))) for card in self._solids]


def _direction(rng: np.random.Generator) -> Floats:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def _mapping(texture: Image, corners_px: Floats) -> Floats:
    height, width = texture.shape[:2]
    source = np.array([[0, 0], [width, 0], [width, height], [0, height]])
    return cv2.getPerspectiveTransform(*(np.array([source, corners_px], np.float32) - 0.5))


def _layer(texture: Image, corners_px: Floats, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """Colours, already multiplied by their opacity, and that opacity."""
    layer = texture.astype(np.float32)
    layer[..., 3] /= 255
    layer[..., :3] *= layer[..., 3:]
    sides_px = np.linalg.norm(corners_px[[1, 3]] - corners_px[0], axis=1).clip(2, 1000)
    fitted: Image = cv2.resize(layer, np.ceil(sides_px).astype(int), interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    seen = cv2.warpPerspective(fitted, _mapping(fitted, corners_px), size)
    return seen[..., :3], seen[..., 3]


def _paste(image: Floats, colours: Floats, opacity: Floats) -> None:
    x, y, width, height = cv2.boundingRect((opacity > 0).view(np.uint8))
    part = np.s_[y : y + height, x : x + width]
    image[part] += colours[part] - image[part] * opacity[part][..., None]


def _blown(image: Floats, rng: np.random.Generator) -> Floats:
    """In a ring under the rotors, tufts sway by about 1.5 px and catch 5% more or less light."""
    height, width = image.shape[:2]
    y, x = np.mgrid[:height, :width].astype(np.float32)
    ring = np.exp(-((np.hypot(x - width / 2, y - height / 2) / height - 0.2) ** 2) / 0.04)
    right, down, light = (
        ring * cv2.resize(random_field(rng, 160, 12, 3), (width, width))[:height] for _ in range(3)
    )
    moved = cv2.remap(
        image, x + 1.5 * right, y + 1.5 * down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    return moved * (1 + 0.05 * light[..., None])


def _across_px(covered: Floats, size: tuple[int, int]) -> float:
    points = np.argwhere(covered > 0.5)[:, ::-1].astype(np.float32)
    zone = np.outer((0.25, 0.75), size).ravel()
    if not len(points) or not box_math.holds(zone, points.mean(axis=0)):
        return 0.0
    return float(min(cv2.minAreaRect(points)[1]) + 1)
