# The single-object lock at one image, with that image's header.
std_msgs/Header header
string state                      # idle, tentative, locked, or uncertain while it coasts
uint32 id                         # the object's id among the tracks; 0 while idle
vision_msgs/BoundingBox2D bbox    # only a prediction while uncertain
string picked_by                  # operator or automatic
bool needs_redesignation          # it met a lookalike or was lost: point to the object again
