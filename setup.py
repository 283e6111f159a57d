"""Installs the product without ROS; setup.cfg describes it. colcon uses CMakeLists.txt."""

from setuptools import setup

setup()
