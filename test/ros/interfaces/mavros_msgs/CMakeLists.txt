cmake_minimum_required(VERSION 3.14)
project(mavros_msgs)
include(../stand_in.cmake)
