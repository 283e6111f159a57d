"""What a simulated flight is like. A seed decides everything that is not asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aerial_track_range.geometry.camera import Camera

TERRAINS = ("level", "hills", "ridges", "slope", "town", "forest")
MANOEUVRES = ("straight", "turn", "hover", "climb", "still")


@dataclass(frozen=True)
class Scenario:
    """`hover` flies for 45% of the time and then stops; `still` never moves. A `gimbal` keeps
    the camera from leaning and rocking with the aircraft."""

    seed: int = 0
    terrain: str = "hills"
    manoeuvre: str = "straight"
    height_m: float = 35.0
    down_deg: float = 45.0
    speed_mps: float = 7.0
    heading_deg: float = 30.0
    slope_deg: float = 25.0
    field_of_view_deg: float = 70.0
    barrel: float = -0.08
    width: int = 960
    height: int = 540
    fps: float = 15.0
    seconds: float = 10.0
    objects: int = 24
    rocks: int = 0
    gimbal: bool = False

    @classmethod
    def drawn(cls, seed: int, **fixed: Any) -> "Scenario":
        """Twelve seeds in a row hold each terrain twice, and span the heights and tilts."""
        rng = np.random.default_rng([seed, 0])
        height_m = 10 * 12 ** ((seed * 5 % 12 + rng.random()) / 12)
        drawn = cls(
            seed,
            terrain=TERRAINS[seed % 6],
            manoeuvre=MANOEUVRES[(seed + seed // 12) % 4],
            height_m=height_m,
            down_deg=min(
                90.0, 15 + 80 * ((seed * 7 + seed // 12 * 5 + 3) % 12 + rng.random()) / 12
            ),
            speed_mps=rng.uniform(4, 8) + height_m / 20,
            heading_deg=rng.uniform(0, 360),
            slope_deg=rng.uniform(15, 45),
            field_of_view_deg=rng.uniform(55, 85),
            barrel=rng.uniform(-0.15, 0.03),
        )
        return replace(drawn, **fixed)

    @property
    def frames(self) -> int:
        return round(self.seconds * self.fps)

    @property
    def camera(self) -> Camera:
        distortion = (self.barrel, -self.barrel / 3, 0.0, 0.0, 0.0)
        return replace(
            Camera.spanning(self.width, self.height, self.field_of_view_deg),
            distortion=distortion,
            nominal=False,
        )


DEMO = Scenario(seed=300, height_m=28.0, down_deg=42.0, speed_mps=6.0, seconds=8.0, objects=22)
