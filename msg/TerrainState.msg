# What the terrain stage knows at one image. The header has the image's stamp and the
# odometry's frame. An array that is empty means unknown. Sigmas without a unit are relative.
std_msgs/Header header
uint32 flags                      # bits of TrackedRange
uint32 resets                     # changes when world_from_map starts again
uint32 image_width
uint32 image_height

# The calibration, and the correction found to it.
float64[<=4] intrinsics           # fx, fy, cx, cy
float64[] distortion
bool fisheye
float64 lens_log_focal
float64 lens_radial
float64 focal_sigma
float64 clock_offset_s

# The refined pose of the camera's optical frame.
geometry_msgs/Pose[<=1] pose
float64 position_sigma_m
float64 tilt_sigma_rad
float64 yaw_sigma_rad

# Landmarks in or near the view.
float32[] landmarks               # x, y, z of each, from the camera's position, in world axes
float32[] landmark_sigmas
uint8[] landmarks_in_sight        # 0 for one that is only remembered
float64 scale_sigma               # shared by all of them
float64[16] world_from_map        # the similarity that refinements have built up, row-major

float64 ground_up_m               # level of the ground last seen, or NaN
float64[<=3] echo                 # where a rangefinder's beam ended
float64[<=6] anchor               # latitude, longitude, altitude, then x, y, z of the same place
string height_datum
