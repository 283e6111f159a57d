# The landing watch at one image, with that image's header. An unknown number is NaN.
std_msgs/Header header
string zone                       # clear, blocked or unknown
string[] reasons                  # why it is not clear
float64[<=4] box                  # the zone: x1, y1, x2, y2

float32 shift_x_px                # of the ground that was at the centre of the image before
float32 shift_y_px
float32 moving_px                 # in the zone
float32 anomaly                   # the zone's highest score; 1 is the threshold
float32 slope_deg
float32 roughness_m

float32 pad_x_px                  # from the image's centre
float32 pad_y_px
bool[<=1] pad_moving              # empty until it can be told
geometry_msgs/Point pad_in_body   # forward, left, up
