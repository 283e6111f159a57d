# One person or vehicle in one image. An unknown number is NaN.

# Bits of `flags`: why the range is missing or not reliable.
uint32 NO_CAMERA=1                # no calibration
uint32 NO_MOUNT=2                 # the camera's place on the aircraft is unknown
uint32 NO_NAVIGATION=4            # no recent odometry
uint32 NO_TERRAIN=8               # the ground here has not been measured
uint32 SHORT_BASELINE=16          # the aircraft has not moved enough
uint32 NEAR_HORIZON=32            # the ray is too close to the horizon, or above it
uint32 FEW_FEATURES=64            # little texture nearby
uint32 UNEVEN_SURFACE=128         # near the edge of a roof, crown or ridge
uint32 NAVIGATION_MISMATCH=256    # navigation does not fit the images
uint32 LENS_CHANGED=512           # the lens zoomed and camera_info did not say so
uint32 CUES_DISAGREE=1024         # the ground and another cue give different ranges
uint32 DATUM_UNKNOWN=2048         # the elevation model's height datum is not confirmed
uint32 COASTING=4096              # not detected in this image
uint32 CUT_OFF=8192               # the box touches the image's edge
uint32 WIDE_INTERVAL=16384        # an error over 10% is too likely
uint32 LATE=32768                 # another node's result did not arrive in time
uint32 NOT_IN_VIEW=65536          # the pixel asked about is in no image
uint32 NO_ATTITUDE=131072         # the images have not shown yet where the camera points

uint32 id
string class_id
float32 score
bool coasting
vision_msgs/BoundingBox2D bbox    # pixels from the image's top-left corner

# From the camera to the ground under the object's centre, with a 90% interval.
float32 range_m
float32 range_low_m
float32 range_high_m
string source                     # the cue that led; empty without a range
string proximity                  # near, medium or far
bool reliable                     # promises an error under 10%
uint32 flags

# In the array's header frame, which is the odometry's: east, north, up.
geometry_msgs/Point position
float64[9] position_covariance    # m^2, row-major; includes the navigation's own bias
geometry_msgs/Vector3 velocity
float32 speed_mps                 # level
float32 heading_deg               # clockwise from north

float64 latitude_deg
float64 longitude_deg
float64 altitude_m                # in the array's height_datum
