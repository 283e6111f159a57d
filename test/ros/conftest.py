import os
from importlib.util import find_spec

import pytest

# Test traffic stays on this machine, and apart from any other ROS 2 system on it.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(60 + os.getpid() % 40)
os.environ.pop("ROS_STATIC_PEERS", None)

collect_ignore_glob = [] if find_spec("rclpy") else ["test_*.py"]


def pytest_report_header():
    return [] if find_spec("rclpy") else ["no ROS 2: run scripts/with-ros pytest for the nodes"]


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    from ros_session import film, write_flight

    return write_flight(tmp_path_factory.mktemp("ros") / "bag", film(6.0))


@pytest.fixture
def ros():
    from ros_session import opened

    # A new domain, clear of the shared memory that the last test's killed processes left.
    os.environ["ROS_DOMAIN_ID"] = str(60 + (int(os.environ["ROS_DOMAIN_ID"]) - 59) % 40)
    with opened() as session:
        yield session
