"""The tuning of the terrain's map and surface. Angles are in radians, and sigmas are relative."""

from math import radians


class Map:
    capacity = 6000  # landmarks, of which the newest half that are in view are used
    ageing = 0.002  # what a landmark loses each time the solution moves on without it
    view_margin = 1.25  # landmarks just outside the image still hold up the surface at its edge
    fisheye_margin = 3.0  # a fisheye sees this much wider than a pinhole of its focal length
    nearest_m = 0.3  # nothing nearer the lens is ground
    least_compared = 60  # landmarks, so that each third of the view has a steady median


class Ground:
    neighbours = 14  # enough to outvote a car or a bush, and few enough to be nearly a plane
    wide_gap = 0.08  # about twice the usual angle from a ray to the nearest landmarks
    step = 0.1  # a surface this much nearer or farther is another one
    roughness = 0.08  # relative departure of natural ground from a plane, for each radian
    slope_sigma, steepest = 0.6, radians(55)  # of the ground; anything steeper is a wall or a tree
    grazing_sine = 0.12  # errors grow as a ray flattens, but not beyond this
    # A plane's merit is the share of nearby landmarks on it. It loses by each one below the ground
    # and by being steep, and gains by lying level and by fitting the depth that a size gives.
    below, steep, level, expected = 0.6, 0.7, 0.1, 0.12
    kernel = 6.0  # squared sigmas from the plane at which a landmark counts for a quarter
    standing = 0.15  # how much a landmark above the ground counts against it
    outclassed = 4.0, 0.015  # a sigma over this multiple of its best neighbour's, plus this


class Sweep:
    side_px = 1280  # finer images add little but time
    depths, finer = 56, 5  # those that are tried, and the interpolation between them
    parallaxes = 0.025, 0.06, 0.12, 0.28  # short baselines match, and long ones measure
    behind, ahead = 0.08, 0.3  # log depth searched past the landmarks; ahead it grows with the gap
    noise_levels = 2.0  # of a compressed image, in grey levels
    best_fit, chance_fit = 0.02, 0.6  # a poor match may only mean that the point is hidden
    evidence = 2.5  # independent pixels in a patch, in effect
    elsewhere = 0.04  # the prior chance of a surface other than the landmarks' plane
    # The chance of another surface: the share of what the matches put there, and what a patch with
    # texture adds if it matches nowhere. A match of this log ratio counts as one.
    astray, textured, matched = 0.7, 0.1, 0.67
    plane_share = 0.15  # of the plane's error that no match removes
