"""The tuning of ranging. Angles are in radians, and sigmas without a unit are relative."""

from math import radians


class Cues:
    farthest_m = 3000.0  # beyond this, a ray that seems to meet the ground may be in the sky
    lowest_sine = radians(2)  # of a ray below the horizon that can be met with level ground
    vaguest_sigma = 0.65  # a vague answer is still worth giving, with an interval that says so
    greatest_risk = 0.025  # of an error over 10%, for a range to be called reliable
    uneven_chance = 0.05  # of meeting another surface, from which the ground is called uneven
    # A box's centre is about half-way up its object. That says little for an object of unknown
    # size, or for any pixel in the box, which may be on the roof or on the ground.
    lift_sigma, loose_lift_sigma, unknown_height_m = 0.2, 0.8, 1.5
    # Level ground that is only assumed, or that the user vouches for: its slope and its height.
    unknown_slope, unknown_level_m = 0.15, 10.0
    unknown_level_share = 0.2  # of the aircraft's height, as high flights are over rougher land
    mapped_sigma = 0.15  # landmarks this sure make assumed level ground needless
    known_slope, known_level_m = 0.01, 0.5
    model_sigma_m, unknown_datum_m = 1.0, 30.0  # of an elevation model, and of its zero


class Boxes:
    """The errors of a box, as shares of its size."""

    centre, shape = 0.025, 0.06  # after tracking
    cut_off = 0.25  # the true centre of a box on the image's edge lies farther out
    cut_off_size = 0.4  # and its true size is larger
    size_bias = 0.08  # regional fleets and a detector's habits, which no count removes
    width_only = 0.15  # a width alone does not show the object's heading
    stride = 0.25  # arms and legs change a person's width
    edge_shares, edge_sigma = (0.65, 0.2), 0.1  # how often edges run along and across a vehicle


class Scale:
    """From vehicles on a plane, without a pose."""

    uneven = 0.04  # the ground departs from the plane by this share of the camera's height
    false_density = 0.25  # false boxes come in all sizes; this is their density in log size
    drift, tilting = 0.06, 0.15  # per second, at which height and tilt are forgotten
    smoothing_s = 0.7  # long enough to even out a detector's jitter


class Motion:
    acceleration, on_foot = 1.0, 0.3  # spectral densities in m^2/s^3: traffic, and a walker
    vertical = 0.3  # the share of that variance, and of the first speed's, in height
    driving_mps, running_mps = 12.0, 3.0  # what an object may be doing before its speed is known
    worst_speed_sigma_mps = 4.0  # a less sure speed is withheld
    gate_chi2 = 25.0  # a ranged place has heavy tails, so only a clear leap restarts a filter
    memory_s = 2.0  # as long as an unseen track is kept by default
