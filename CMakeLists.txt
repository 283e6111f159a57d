cmake_minimum_required(VERSION 3.14)
project(aerial_track_range)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/FeatureTracks.msg
  msg/LandingZone.msg
  msg/LockState.msg
  msg/TerrainState.msg
  msg/TrackedRange.msg
  msg/TrackedRangeArray.msg
  srv/RangePixel.srv
  srv/SetLock.srv
  srv/SetPad.srv
  DEPENDENCIES geometry_msgs std_msgs vision_msgs)

foreach(name Detector Tracker Terrain Ranger Pipeline Landing)
  string(TOLOWER ${name} node)
  set(class ${name}Node)
  configure_file(resource/node.in nodes/${node} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/nodes/${node} DESTINATION lib/${PROJECT_NAME})
endforeach()
install(PROGRAMS resource/replay DESTINATION lib/${PROJECT_NAME})

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# rosidl installs a Python package of this name, so the sources join it, and our __init__.py must
# replace its empty one. From Lyrical on, that is installed by ament_package(), so this comes last.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE)
