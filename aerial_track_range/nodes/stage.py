"""What every node shares: parameters from the settings, a worker, and a clean start and stop."""

import gc
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import cv2
import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.signals import SignalHandlerOptions

from aerial_track_range.common.errors import InputError
from aerial_track_range.nodes.health import Health
from aerial_track_range.nodes.parameters import declare_settings
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.settings import Settings

QUEUE = 10


class Stage(Node):  # type: ignore[misc]
    """Every node takes every setting, so that one parameter file serves them all.

    `settings` is replaced when a parameter changes. `busy` keeps services out of the worker's way.
    `inputs` has each `Input` by its name.
    """

    def __init__(self, name: str) -> None:
        super().__init__(
            name,
            allow_undeclared_parameters=True,
            automatically_declare_parameters_from_overrides=True,
        )
        self.settings = declare_settings(self, self._change)
        self.worker: Worker | None = None
        self.inputs: dict[str, Any] = {}
        self._periodic: dict[float, list[Callable[[], None]]] = {}
        self.busy, self.health = threading.Lock(), Health(self)
        self.every(1.0, self.health.report)

    def _change(self, settings: Settings) -> None:
        self.settings = settings

    def warn(self, problem: str) -> None:
        self.get_logger().warning(problem)

    def every(self, seconds: float, action: Callable[[], None]) -> None:
        """By the wall clock, which runs even while simulated time stands still."""
        if seconds not in self._periodic:  # one timer serves them all, as each wakes the executor
            actions = self._periodic[seconds] = []
            steady = Clock(clock_type=ClockType.STEADY_TIME)
            self.create_timer(seconds, lambda: [each() for each in actions], clock=steady)
        self._periodic[seconds].append(action)

    # By default rclpy polls every topic for mismatched QoS, which `Input` mends by itself. That
    # would be most of the executor's work.
    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*arguments, **{"event_callbacks": quiet, **options})

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return super().create_subscription(*arguments, **{"event_callbacks": quiet, **options})

    def offer(self, *job: Any) -> None:
        if self.worker is not None:
            self.worker.offer(*job)

    def serve(self, kind: Any, name: str, action: Callable[[Any, Any], object]) -> None:
        """`action` takes the request and fills the response, or refuses with an `InputError`."""

        def answer(request: Any, response: Any) -> Any:
            try:
                with self.busy:
                    action(request, response)
                response.success = True
            except InputError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(kind, name, answer)


def publish_if_read(publisher: Any, make: Callable[..., Any], *arguments: Any) -> None:
    if publisher.get_subscription_count():
        publisher.publish(make(*arguments))


def spin(make: Callable[[], Stage]) -> None:
    """Runs until SIGINT or SIGTERM. ROS stays up until the worker has finished its frame."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    cv2.setNumThreads(1)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # or a full collection would walk every imported library in mid-flight
    node.get_logger().info("Ready.")
    try:
        while not stop.is_set():
            executor.spin_once(timeout_sec=0.1)
            if node.worker and node.worker.failure:
                raise node.worker.failure
    finally:
        if node.worker:
            node.worker.stop()
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
