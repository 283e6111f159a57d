"""The tuning of the tracker and the lock. Lengths without a unit are in sizes of the box.

The tracker's values are fitted to half of the public sequences; see docs/tracking.md.
"""


class Filter:
    """Standard deviations. A pair is for the centre and for the size."""

    measured = 0.055, 0.15  # a detector places a box better than it sizes it
    first_rate = 2.1, 0.22  # per second: a new object may already be moving fast
    acceleration = 0.45, 0.065  # per second to the 3/2
    random_walk = 0.07, 0.08  # per root second, as a gait or a turn moves a box at once
    least_px, least_side_px = 0.7, 6.0  # the noise of tiny boxes does not shrink with them
    size_settles_s = 0.6  # a box does not go on growing
    parallax = 0.02  # of the camera's motion: objects stand above a homography's plane
    weak_box, usual_score = 1.1, 0.7  # the log variance rises by this for each unit of score lost
    adapting = 0.05  # a noise level settles within some twenty frames
    # The mean squared innovation at which each noise level stays as it is; then its limits.
    process_level, measurement_level = (0.5, 0.1, 30.0), (0.45, 0.3, 4.0)


class Association:
    """The weights of a pair's log likelihood ratio against leaving both unpaired."""

    base, iou, score, score_change = 4.5, 3.0, 7.0, 2.3
    crowd = 1.5  # in a crowd, a detection near a track is more often another object's
    unconfirmed = 2.0  # an established track has the first claim
    vagueness = 0.4  # the normal density's log determinant
    freedom = 8.0  # of Student's t, since boxes jump when objects are half hidden
    gate_sigmas, least_gate = 4.5, 0.6  # boxes that overlap well are always compared


class BoxMotion:
    drift, turn = 0.15, 0.001  # the camera's usual shift and turn in one frame
    to_rate = 0.4  # the share of a drift that goes on into the next frame
    jolt = 30.0  # how much freer a sudden swing is
    voters = 20  # enough for a clear majority; the work grows with their square
    majority = 0.3  # the share of the voters by which a shift must beat staying put
    stretch = 0.05  # of a shift, by which the far boxes of a turning view move differently
    agreement = 0.3  # in place and log size, within which two boxes may be one object


class Life:
    confirming = 0.8, 0.25  # scores must exceed this share of `track_score` by this much in all
    scores_averaged = 10  # so that the mean follows an object into the shade
    crowded = 1.8  # a box on top of a track is most often a second box, so it must be stronger
    coast_s, coast_hits = 0.7, 5.0  # a track with so few hits coasts for half as long
    coast_sigma, edge = 0.35, 0.07  # beyond these its box is unsure, or it may have left the view
    photos_remembered = 15  # until a survey's next strip


class Orientation:
    side_px, bins = 28, 36  # of the crop, and of its histogram of edges: 5° each
    least_px = 10  # a narrower box shows no edges
    most, most_realtime = 32, 6  # vehicles a frame, to bound the time


class Locking:
    """A distance between appearances is 1 less the dot product of their descriptors."""

    tentative_s = 0.3  # a false track seldom lasts longer
    long_miss_s, confirming_s = 0.5, 0.2  # after such a miss, one match is not enough
    same_iou, agreeing_iou = 0.4, 0.65  # a weak box is often of a part, so it must fit better
    most_shared = 0.25  # of a box that is another object's, and no second box of the same
    watched, most_watched = 5.0, 10  # objects this near can reach it within a few frames
    sure_score, rival_score = 0.4, 0.3  # a rival is worth knowing sooner
    # Limits on the distance: a multiple of the object's usual distance from itself, plus a floor.
    alike, most_unlike = (1.5, 0.04), 0.42
    match = 3.0, 0.12
    memory_s = 1.5  # over which its appearance is learned, and the ground behind it is kept
    least_correlation, clean_correlation = 0.62, 0.75  # to find it by its pixels, and to learn them
    patch_settles_s = 0.25, 2.0  # with and without a detection; its own finds drift onto the ground
    gate_chi2, near_iou = 13.0, 0.3  # 99.85% in two dimensions, or else this near
    growth, growth_per_s = 1.7, 0.15  # the most that a side may jump, and its log while undetected
    # Against the tracker's noise. A patch is easily pulled aside, but it grows in small steps.
    detection_noise, patch_noise = 0.3, (1.5, 1.5, 0.06, 0.06)
