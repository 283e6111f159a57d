<?xml version="1.0"?>
<package format="3">
  <name>mavros_msgs</name>
  <version>2.12.0</version>
  <description>Stands in for mavros_msgs where there is no ROS 2 install.</description>
  <maintainer email="maintainers@example.org">The aerial_track_range maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
