# Every object in one image. The header has the image's stamp and the odometry's frame.
std_msgs/Header header
TrackedRange[] tracks

uint32 flags                      # the TrackedRange bits that hold for the whole image
string height_datum               # empty without a GNSS fix
float32 clock_offset_s            # how late the image stamps are against odometry

# Scale at the image's centre from the vehicles in view, with a 90% interval. NaN with a pose.
float32 metres_per_px
float32 metres_per_px_low
float32 metres_per_px_high
