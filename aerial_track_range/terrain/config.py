"""The tuning of the terrain's map and surface. Angles are in radians, and sigmas are relative."""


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
