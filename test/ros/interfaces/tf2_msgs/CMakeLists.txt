cmake_minimum_required(VERSION 3.14)
project(tf2_msgs)
include(../stand_in.cmake)
