# The ground features in one image, with that image's header.
std_msgs/Header header
uint32 image_width
uint32 image_height
int64[] ids                       # ascending; a feature keeps its id while it is followed
float32[] pixels                  # u, v of each, from the image's top-left corner
float32 pixel_size                # image pixels in one pixel of the copy that was measured
uint32 epoch                      # changes when the tracker restarts or is reset, and ids with it
bool late                         # the detector did not answer for this image
