"""Rotations as matrices, and the axis conventions of aircraft and cameras.

The world is east, north, up; a body is forward, left, up; a camera is right, down, forward.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.arrays import Floats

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


def cross_matrix(vectors: Floats) -> Floats:
    """The matrices M for which M @ b is the cross product of the vector and b."""
    return np.cross(np.eye(3), vectors[..., None, :])


def rotate(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its own vector."""
    return np.einsum("...ij,...j->...i", matrices, vectors)


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def body_from_camera(down_deg: float, right_deg: float = 0.0, roll_deg: float = 0.0) -> Floats:
    """A camera turned right of the nose, then tilted down, then rolled clockwise."""
    turn = Rotation.from_euler("ZYX", [-right_deg, down_deg, roll_deg], degrees=True)
    return turn.as_matrix() @ BODY_FROM_OPTICAL


def world_from_camera(down_deg: float, heading_deg: float, roll_deg: float = 0.0) -> Floats:
    """A camera whose heading is clockwise from north."""
    return body_from_camera(down_deg, heading_deg - 90.0, roll_deg)
