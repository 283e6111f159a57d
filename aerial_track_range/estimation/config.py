"""The tuning of the estimator. Angles are in radians, and sigmas without a unit are relative."""

from math import radians


class Noise:
    """What the navigation grades leave unsaid."""

    # Features err by far less, but lens and shutter faults move them all together. Weighed at
    # face value, thousands of them overrule navigation and bend the path, which skews every depth.
    adjusted_px = 2.0
    tracked_px = 0.4  # of one feature against its keyframe
    least_px = 0.15  # no real feature is better, however well it fits
    cauchy_medians = 5.0  # the kernel's squared width, in median squared errors
    outlier_medians = 4.0  # a feature that fits this much worse is on something that moves
    velocity_memory_s = 10.0  # correlation time of a GNSS-aided filter's errors
    attitude_wander = 0.15  # the share of the attitude's bias that varies, over half that time
    shared_jitter = 0.8  # the share of position jitter that smoothing makes common to neighbours
    nominal_focal = 0.025  # of a focal length from a data sheet or a photo's tags
    unknown_radial = 0.1  # a calibration without distortion is from a data sheet
    measured_radial = 0.02  # what a fitted distortion leaves unexplained of a real lens
    calibration_memory_s = 90.0  # biases drift, so older evidence fades
    free_m, free_angle = 30.0, 0.25  # wide enough that the images alone decide
    free_clock_s, free_focal = 0.1, 0.2  # after a gross error, or a zoom
    trigger_m = 0.3  # a photo's shutter and its tags are not in step
    photo_tilt, photo_yaw = radians(0.35), radians(3)  # a gimbal's wander from shot to shot


class Keyframes:
    window = 14  # a longer window gives a better scale, at a cubic cost
    neighbours = 7  # photos on each side; enough to reach the next strip of a small survey
    parallax = 0.04  # of the depth; with half a pixel of error, that gives a depth to 2%
    least_shared = 0.7  # of the last keyframe's features, before too few tie the two together
    soonest_s = 0.24  # bounds the processor's load
    latest_s = 0.9  # so that navigation is checked even in a hover
    longest_gap_s = 2.0  # between keyframes that are kept; a gimbal at 1 Hz fits within it
    least_features = 20  # fewer cannot outvote their outliers
    good_sigma = 0.1  # a depth this sure counts towards the scale
    fresh_sigma = 0.08  # a depth from two frames alone must be surer, as nothing has checked it
    worst_sigma = 0.25  # a depth or a scale less sure than this is of no use
    longest_step = 0.1  # of Gauss-Newton, within which its linearisation holds
    iterations = 10  # a warm start needs two or three


class Integrity:
    worst_chi2_position, worst_chi2_attitude = 4.0, 8.0  # real attitudes have the heavier tails
    usual_chi2 = 1.5  # a short window reaches this by chance
    worst_error_px = 1.0  # median reprojection error; twice this loses a frame's pose
    patience_s = 0.7  # a mismatch that lasts longer is no glitch
    keyframes_to_trust = 5  # a shorter window fits almost anything
    observable_focal = 0.07  # a window that shows the focal length less well must not move it
    changed_focal = 0.035  # this far beyond its calibration's error, the lens has changed
    least_zoom = 0.015  # smaller changes cannot be told from travel
    coasting_s = 20.0  # how long the map outlives its features
    coasting_sigma = 0.08  # whatever lost the features may also have made the map wrong
    gross_heading = radians(25)  # Gauss-Newton finds a smaller error by itself
    clock_search_s = -0.2, 0.71, 0.03  # cameras' stamps are late far more often than early
    clock_chi2 = 30.0  # the gain by which another clock offset must fit better


class VisualAttitude:
    roll, ground_slope = radians(3), radians(15)  # priors for the turn about the line of travel
    stated = radians(3), radians(3), radians(10)  # of the tilt and heading that a user gives
    worst_sigma = 0.35  # beyond this, places on the map mean nothing
    least_travel_m = 1.5  # less gives no direction, even with steady GNSS
    skyward = 0.35  # the sine of the most that a camera looks up, or leans past straight down
    steep = radians(62)  # from here down, a slow tilt mimics another height
    gimbal_sway, slow_tilt = radians(0.1), radians(2)  # the latter per second
    usual_depth_m = 35.0  # stands in before any is measured
    depth_sigma = 0.3  # of one depth that stands for the whole view
    turn_sigma = 0.03  # of a turn seen in the images, which the focal length scales
    unseen_rate = 0.5  # per second, at which a gimbal may turn while nothing shows it
    still_mps = 0.4  # GNSS shows such speeds in a hover
