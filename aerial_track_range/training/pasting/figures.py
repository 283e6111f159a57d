"""Drawn people, in the postures that street photographs lack: sitting, crouching and lying."""

import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.common.arrays import Floats
from aerial_track_range.training.pasting.capsules import Capsule, rendered
from aerial_track_range.training.pasting.colours import cloth
from aerial_track_range.training.pasting.sprite import Sprite

# Mean angles in degrees: the trunk's lean, hip flexion and knee flexion; then the limbs' scatter.
_POSTURES = {
    "standing": (3, 5, 12, 18),
    "bending": (55, 15, 25, 15),
    "sitting": (5, 100, 45, 18),
    "crouching": (35, 95, 135, 12),
    "stretched out": (0, 10, 20, 25),
    "curled up": (25, 55, 85, 22),
}
_SHARES = (0.3, 0.07, 0.15, 0.12, 0.22, 0.14)


def figure(rng: np.random.Generator) -> Sprite:
    """An adult of 1.7 m, who faces along x before being laid down."""
    posture = rng.choice(list(_POSTURES), p=_SHARES)
    lean, hip, knee, scatter = _POSTURES[posture]
    lying = posture in ("stretched out", "curled up")
    top, trousers, shoes = cloth(rng, 0.55), cloth(rng, 0.15), cloth(rng, 0.1)
    skin = np.array((150, 175, 225)) * rng.uniform(0.4, 1.05)
    hair = cloth(rng, 0.4) if rng.random() < 0.2 else np.array((25, 32, 42)) * rng.uniform(0.5, 2.5)
    forearms, shins = (skin if rng.random() < 0.3 else each for each in (top, trousers))

    def limb(length_m: float, forward_deg: float, outward_deg: float) -> Floats:
        turn = Rotation.from_euler("xy", (outward_deg, -forward_deg), degrees=True)
        return turn.apply((0, 0, -length_m))

    spine = -limb(0.47, -lean - rng.normal(0, 7), rng.normal(0, 5))
    head = 1.48 * spine + np.array([(55, 0, -40), (50, 0, 0), (15, 0, 10), (30, 0, 25)]) / 1000
    parts = [(head[0], head[1], 0.075, 0.085, skin), (head[2], head[3], 0.095, 0.095, hair)]
    if rng.random() < 0.15:  # a rucksack
        back = np.array((-0.16, 0, 0))
        parts.append((0.4 * spine + back, 0.8 * spine + back, 0.13, 0.13, cloth(rng, 0.4)))
    stride = rng.normal(0, scatter)
    for side in (-1, 1):
        across = np.array((0, side, 0))
        shoulder, pelvis = spine + 0.19 * across, 0.085 * across
        swing, spread = rng.normal(lean / 2, 1.3 * scatter), abs(rng.normal(8, 50 if lying else 12))
        elbow = shoulder + limb(0.29, swing, side * spread)
        hand = elbow + limb(0.3, swing + rng.uniform(0, 90), side * (spread + rng.normal(0, 25)))
        flexion = hip + side * stride * (1 if hip < 30 else 0.4)
        spread = side * abs(rng.normal(3, scatter / 2))
        joint = pelvis + limb(0.44, flexion, spread)
        shin = flexion - abs(rng.normal(knee, scatter))
        ankle = joint + limb(0.42, shin, spread)
        parts += [
            (0.2 * spine + 0.05 * across, 0.88 * spine + 0.07 * across, 0.115, 0.125, top),
            (shoulder, elbow, 0.06, 0.047, top),
            (elbow, hand, 0.045, 0.037, forearms),
            (hand, hand, 0.042, 0.042, skin),
            (pelvis, joint, 0.098, 0.068, trousers),
            (joint, ankle, 0.065, 0.047, shins),
            (ankle, ankle + limb(0.16, shin + 75, 0), 0.048, 0.042, shoes),
        ]
    ends = np.array([part[:2] for part in parts])
    if lying:  # on the side if curled up, and otherwise on the back or the front
        roll = rng.normal(90 * (posture == "curled up"), 25) + rng.choice((0, 180))
        ends = ends @ Rotation.from_euler("zy", (roll, 90), degrees=True).as_matrix().T
        ends[..., 2] *= 0.4  # limbs sink to the ground
    ends[..., 2] += 0.05 - ends[..., 2].min()
    build = rng.uniform(0.9, 1.3)
    capsules = [
        Capsule(start, end, build * first, build * last, colour)
        for (start, end), (_, _, first, last, colour) in zip(ends, parts, strict=True)
    ]
    return rendered(capsules, "person", rng, rng.uniform(0.04, 0.16))
