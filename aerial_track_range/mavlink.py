"""MAVLink's numbers, which flight logs and MAVROS pass on as they are."""

# GPS_FIX_TYPE
RTK_FIXED = 6
# GIMBAL_DEVICE_FLAGS
YAW_LOCK, YAW_FROM_VEHICLE, YAW_FROM_NORTH = 16, 32, 64
