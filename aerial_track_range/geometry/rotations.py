"""Rotations as matrices, and the axis conventions of aircraft and cameras.

The world is east, north, up; a body is forward, left, up; a camera is right, down, forward.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.common.arrays import Bools, Floats, wrapped

UP = np.array([0.0, 0.0, 1.0])
BODY_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


def exp(rotation_vectors: Floats) -> Floats:
    if not rotation_vectors.size:  # which SciPy 1.8 refuses
        return np.zeros((0, 3, 3))
    return Rotation.from_rotvec(rotation_vectors).as_matrix()


def log(matrices: Floats) -> Floats:
    return Rotation.from_matrix(matrices).as_rotvec() if matrices.size else np.zeros((0, 3))


def from_quaternion(xyzw: Floats) -> Floats:
    return Rotation.from_quat(xyzw).as_matrix()


def to_quaternion(matrices: Floats) -> Floats:
    return Rotation.from_matrix(matrices).as_quat()


def is_rotation(quaternions: Floats) -> Bools:
    """False for NaN, for the zeros that an autopilot sends at start, and for damaged values."""
    bounded = np.where(np.abs(quaternions) < 2, quaternions, 2)
    length = np.linalg.norm(bounded, axis=-1)
    return (length > 0.5) & (length < 2)


def skew(vectors: Floats) -> Floats:
    """The matrices M for which M @ b is the cross product of the vector and b."""
    return np.cross(np.eye(3), vectors[..., None, :])


def rotate(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its own vector."""
    return np.einsum("...ij,...j->...i", matrices, vectors)


def transformed(similarity: Floats, points: Floats) -> Floats:
    """By a 4 by 4 matrix."""
    return points @ similarity[:3, :3].T + similarity[:3, 3]


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def between(a: Floats, b: Floats) -> Floats:
    """The least turn that takes one unit vector to another."""
    axis = np.cross(a, b)
    sine = float(np.linalg.norm(axis))
    return exp(axis / max(sine, 1e-12) * np.arctan2(sine, a @ b))


def aligning(a: Floats, b: Floats) -> Floats:
    """The rotation that best takes the rays `b` to `a`: Wahba's problem, by Kabsch's method."""
    u, _, vt = np.linalg.svd(unit(a).T @ unit(b))
    return u * (1, 1, np.linalg.det(u @ vt)) @ vt


def body_from_camera(down_deg: float, right_deg: float = 0.0, roll_deg: float = 0.0) -> Floats:
    """A camera turned right of the nose, then tilted down, then rolled clockwise."""
    turn = Rotation.from_euler("ZYX", [-right_deg, down_deg, roll_deg], degrees=True)
    return turn.as_matrix() @ BODY_FROM_OPTICAL


def world_from_camera(down_deg: float, heading_deg: float, roll_deg: float = 0.0) -> Floats:
    """A camera whose heading is clockwise from north."""
    return body_from_camera(down_deg, heading_deg - 90.0, roll_deg)


def aircraft_angles(wxyz: Floats) -> Floats:
    """Degrees of heading, pitch and roll, of an autopilot's quaternions from forward, right, down
    to north, east, down. NaN for what is no rotation."""
    w, x, y, z = np.where(is_rotation(wxyz)[:, None], wxyz, np.nan).T
    # Sums and differences of half angles stay defined for a gimbal that looks straight down.
    plus, minus = np.arctan2(z + x, w - y), np.arctan2(z - x, w + y)
    pitch = 2 * np.arctan2(np.hypot(w + y, z - x), np.hypot(w - y, z + x)) - np.pi / 2
    return (
        wrapped(np.degrees(np.column_stack([plus + minus, pitch, plus - minus])) + 180, 360) - 180
    )


def attitude_quaternions(angles_deg: Floats, north_deg: float) -> Floats:
    """For headings, pitches and rolls: forward, left, up axes in a level frame whose x axis is
    `north_deg` clockwise from the heading's zero."""
    if not len(angles_deg):
        return np.zeros((0, 4))
    turns = angles_deg * (-1, -1, 1) + (north_deg, 0, 0)
    return Rotation.from_euler("ZYX", turns, degrees=True).as_quat()
