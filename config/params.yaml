# Every setting, at its default. One file serves all the nodes, and `run --config` too.
# A line that is commented out shows an example, because ROS cannot write "unset" or an empty list.
# scripts/references.py writes this file; copy it to change it.
/**:
  ros__parameters:
    # Trades accuracy for speed. One of: accurate, realtime.
    preset: "accurate"

    # How good the odometry and calibration are. One of: rtk, typical, poor.
    navigation: "typical"

    # A detector's ONNX file or Hugging Face name; empty for the bundled one.
    model: ""

    # The model's output layout, where its metadata is silent. One of: auto, yolov5, yolov8,
    # end_to_end, oriented, oriented_end_to_end, rtdetr.
    model_layout: "auto"

    # The model's classes in order, or just coco or visdrone, where it names none.
    # model_classes: ["person", "car"]

    # The classes that the detector reports; empty for all.
    # classes: ["person"]

    # The longest side of the detector's input; 0 follows the preset, or a foreign model. From 0
    # to 8192.
    detector_side_px: 0

    # About how often a video is searched; objects are carried through the frames between. 0 is
    # every frame. Unset, it is 0.1 at `accurate` and 0.2 at `realtime`. From 0 to 0.5.
    # search_every_s: 0.0

    # A frame that the detector would shrink below this scale is also searched in tiles at this
    # scale; 0 is never. Unset, it is 0.6 for our own models at `accurate`, else 0. From 0 to 2.
    # tile_scale: 1.0

    # Use TensorRT, CUDA or OpenVINO where the installed ONNX Runtime has them.
    accelerate: true

    # Threads that the detector may use; 0 is up to 4, as the other stages leave cores free. From
    # 0 to 64.
    detector_threads: 0

    # The pipeline node subscribes to `detections` and runs no detector.
    external_detections: false

    # Weaker detections are discarded. From 0 to 1. Can change in flight.
    min_score: 0.1

    # A detection this strong may start a track; weaker ones only continue one. From 0 to 1. Can
    # change in flight.
    track_score: 0.4

    # How long an unseen object keeps its id. From 0 to 60. Can change in flight.
    track_memory_s: 2.0

    # Lock the most prominent object whenever none is locked. Can change in flight.
    auto_lock: false

    # How long an uncertain lock waits before its object is lost. From 0 to 60. Can change in
    # flight.
    lock_memory_s: 3.0

    # An ONNX embedding such as OSNet for the lock; empty for colour histograms.
    lock_model: ""

    # Length of the trails in the video. From 0 to 60. Can change in flight.
    trail_s: 2.0

    # Images are shrunk to this longest side for feature tracking; 0 follows the preset. From 0 to
    # 4096.
    feature_side_px: 0

    # Ground features to follow; 0 follows the preset. From 0 to 5000.
    features: 0

    # A ROS, Kalibr or OpenCV calibration, used in place of camera_info or photo tags.
    camera: ""

    # Across the image's width, for a camera without a calibration. Its ranges are less sure. From
    # 1 to 150.
    # field_of_view_deg: 70.0

    # Tilt below the horizon and heading of the camera in a video's first frame. It is needed only
    # where the telemetry has no angles and the aircraft does not travel. From -360 to 360.
    # look_deg: [45.0, 120.0]

    # Tilt of a fixed camera below the nose; 90 is straight down. Unset, the mount comes from TF
    # or a gimbal. From -90 to 180.
    # mount_down_deg: 45.0

    # Turn of that camera to the right of the nose. From -360 to 360.
    mount_right_deg: 0.0

    # Roll of that camera, clockwise seen from behind. From -180 to 180.
    mount_roll_deg: 0.0

    # That camera is held level, so its tilt and roll are against the horizon.
    mount_stabilised: false

    # Its place forward, left and up of the body's origin. From -50 to 50.
    mount_offset_m: [0.0, 0.0, 0.0]

    # An elevation model, such as a GeoTIFF.
    dem: ""

    # Added to the elevation model to give heights in the GNSS datum. Unset, it is learned from
    # the terrain in view. From -1000 to 1000.
    # dem_offset_m: 48.0

    # Height of the ground in the odometry frame, where it is known to be level. From -10000 to
    # 10000.
    # ground_up_m: 0.0

    # Classes to add or resize, each as 'name width' or 'name length width height' in metres, then
    # 'airborne' if it flies.
    # sizes: ["boat 6.0 2.2 1.5", "glider 7.0 15.0 1.5 airborne"]

    # For a camera without calibration, each as 'name constant': a box's width in pixels times the
    # measured distance in metres.
    # size_constants: ["person 450"]

    # A file made by `calibrate`; empty for the bundled one.
    error_model: ""

    # The landing zone as x1, y1, x2, y2; unset, the middle half. From 0 to 20000.
    # landing_zone_px: [160.0, 90.0, 480.0, 270.0]

    # The side of a square landing zone around the pad, or else the image's centre. From 0.1 to
    # 200.
    # landing_zone_m: 4.0

    # Steeper ground blocks the zone. From 0 to 90.
    landing_slope_deg: 10.0

    # Ground that scatters more than this about a plane blocks it. From 0 to 50.
    landing_roughness_m: 0.3

    # The autopilot for which the landing node publishes the pad, while the zone is clear. One of:
    # none, px4, ardupilot.
    landing_target: "none"

    # The family of the pad's marker, such as aruco_4x4 or apriltag_36h11. One of: aruco_4x4,
    # aruco_5x5, aruco_6x6, aruco_7x7, aruco_original, apriltag_16h5, apriltag_25h9,
    # apriltag_36h10, apriltag_36h11.
    pad_marker: ""

    # That marker's id; -1 for any. From -1 to 10000.
    pad_marker_id: -1

    # The side of its black square, which gives its range. From 0.01 to 50.
    # pad_marker_m: 0.5
