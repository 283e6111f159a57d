"""The tuning of the feature pass. Pixels are those of the shrunk image that it works in."""


class Flow:
    window_px = 11  # a larger patch spans depth edges, and a smaller one is noisy
    iterations, settled_px = 12, 0.02  # the warp leaves little for Lucas-Kanade to do
    keep_reference_px, keep_reference_s = 3.0, 2.0  # within these, features do not creep in a hover
    least_corner = 1.2  # mean squared gradient along the weaker direction; below it is noise
    least_similarity = 0.6  # normalised correlation of a feature with its earlier self
    refill_share = 0.9  # new corners are sought once this share is left, and twice a second
    exposure_px, black_level = 41, 16  # of the local mean; the level keeps shadows' noise down
    sample = 80  # features that the overall motion is fitted to
    plane_px, coarse_plane_px = 1.5, 0.7  # within which a feature agrees with that motion
    spacing = 0.75  # of a cell, that a new corner keeps from the others
    least = 10  # agreeing features, to believe a homography
    object_margin_px = 4  # a feature this near an object moves with it
    coarse_side_px = 240  # enough for the motion of a frame that is only predicted


class Matching:
    side_px = 1280  # finer detail in foliage does not repeat between photos
    keypoints, cell_px = 5000, 32  # spread over cells, since matching costs their square
    contrast = 0.015  # well below SIFT's usual, for sand, water and thermal images
    ratio = 0.8  # Lowe's test (2004)
    least = 25  # fewer can fit an epipolar geometry by chance
    plane_px = 8.0  # tolerance of the one homography that stands for uneven ground
