"""Says once a second on /diagnostics how a node is doing, and logs each problem as it begins."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from aerial_track_range.common.clock import NS

Check = Callable[[], Iterable[tuple[str, str]]]
"""Gives a key and a sentence for each present problem. A key is logged once for each episode."""


class Health:
    """`faults` stop the node's work, and `warnings` only impair it. `values` are reported as is."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.faults: list[Check] = []
        self.warnings: list[Check] = []
        self.counters: dict[str, Callable[[], int]] = {}
        self.values: dict[str, object] = {}
        self._counts: dict[str, int] = {}
        self._delays_ms: list[float] = []
        self._logged: set[str] = set()
        self._since = time.monotonic()

    def processed(self, stamp_ns: int) -> None:
        self._delays_ms.append((self._node.get_clock().now().nanoseconds - stamp_ns) / NS * 1000)

    def report(self) -> None:
        seconds, self._since = time.monotonic() - self._since, time.monotonic()
        delays_ms, self._delays_ms = self._delays_ms, []
        values: dict[str, object] = {"rate_hz": len(delays_ms) / seconds}
        if delays_ms:
            values |= {"delay_ms": float(np.median(delays_ms)), "longest_delay_ms": max(delays_ms)}
        for name, counter in self.counters.items():
            before, self._counts[name] = self._counts.get(name, 0), counter()
            values[f"{name}_hz"] = (self._counts[name] - before) / seconds
        if self._node.worker:
            values["dropped"] = self._node.worker.dropped
        faults, warnings = (
            dict(problem for check in checks for problem in check())
            for checks in (self.faults, self.warnings)
        )
        problems = faults | warnings
        for key in problems.keys() - self._logged:
            self._node.warn(problems[key])
        self._logged = set(problems)
        level = "ERROR" if faults else "WARN" if warnings else "OK"
        status = DiagnosticStatus(
            level=getattr(DiagnosticStatus, level),
            name=f"aerial_track_range: {self._node.get_fully_qualified_name()}",
            message=" ".join(problems.values()) or "OK",
            hardware_id="aerial_track_range",
            values=[
                KeyValue(key=name, value=f"{value:.4g}" if isinstance(value, float) else str(value))
                for name, value in (values | self.values).items()
            ],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
