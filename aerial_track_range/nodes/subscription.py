"""A subscription that takes on its publishers' type and durability, and says when it is silent."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from aerial_track_range.nodes.make import message_type
from aerial_track_range.nodes.stage import Stage

_MATCH_EVERY_S = 0.2
_FIRST_PATIENCE_S, _PATIENCE_S = 2.9, 2.0
_RELIABLE, _BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT


class Input:
    """`kinds` are the types taken, the likeliest first.

    Best effort matches any publisher, and is all that MAVROS offers. But it loses large messages,
    so a `lossless` input is reliable wherever all of its publishers are, and one of our own topics
    is `reliable` from the start. `needed` is 'always', 'once' or 'optional'. `instead` is a suffix
    to try where the topic itself has no publisher. It is `offered` while it has one.
    """

    def __init__(
        self,
        node: Stage,
        name: str,
        kinds: Sequence[str],
        on_message: Callable[[Any], object],
        depth: int,
        needed: str = "always",
        lossless: bool = False,
        instead: str = "",
        reliable: bool = False,
    ) -> None:
        self._node, self._name, self._on_message = node, name, on_message
        self._kinds = [kind.replace("/", "/msg/") for kind in kinds]
        self._depth = depth
        self._needed = needed
        self._lossless = lossless or reliable
        self._instead = instead
        self.count, self._received_at = 0, time.monotonic()
        self.latest: Any = None
        self.offered = self.best_effort = False
        self._form = (name, self._kinds[0], reliable, False)
        self._subscription = self._subscribed()
        self.topic: str = self._subscription.topic_name
        node.inputs[name] = self
        node.every(_MATCH_EVERY_S, self._match)
        node.health.counters[name] = lambda: self.count
        (node.health.warnings if needed == "optional" else node.health.faults).append(self._check)

    @property
    def flowing(self) -> bool:
        return self.count > 0 and time.monotonic() - self._received_at < _PATIENCE_S

    def _receive(self, message: Any) -> None:
        self.count, self._received_at, self.latest = self.count + 1, time.monotonic(), message
        self._on_message(message)

    def _subscribed(self) -> Any:
        topic, kind, reliable, latched = self._form
        qos = QoSProfile(
            depth=self._depth,
            reliability=_RELIABLE if reliable else _BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        return self._node.create_subscription(message_type(kind), topic, self._receive, qos)

    def _match(self) -> None:
        for suffix in dict.fromkeys(("", self._instead)):
            offers = self._node.get_publishers_info_by_topic(self.topic + suffix)
            if kind := next((k for k in self._kinds if any(o.topic_type == k for o in offers)), ""):
                break
        self.offered = bool(kind)
        if not kind:
            return
        profiles = [offer.qos_profile for offer in offers]
        self.best_effort = any(each.reliability != _RELIABLE for each in profiles)
        latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in profiles)
        reliable = (self._lossless or latched) and not self.best_effort
        form = (self.topic + suffix if suffix else self._name, kind, reliable, latched)
        if form != self._form:
            self._node.destroy_subscription(self._subscription)
            self._form = form
            self._subscription = self._subscribed()

    def _check(self) -> Iterator[tuple[str, str]]:
        silent_s = time.monotonic() - self._received_at
        if self.count and silent_s > _PATIENCE_S and self._needed != "once":
            yield self._name, f"The input {self._name} ({self.topic}) has stopped."
        elif not self.count and silent_s > _FIRST_PATIENCE_S and self._needed != "optional":
            yield self._name, f"The input {self._name} ({self.topic}) is silent: {self._cause()}."

    def _cause(self) -> str:
        offered = {o.topic_type for o in self._node.get_publishers_info_by_topic(self.topic)}
        if offered.intersection(self._kinds):
            return "it has a publisher, but no message has come"
        if offered:
            return f"it is a {min(offered)}, not a {' or '.join(self._kinds)}"
        others = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if set(kinds).intersection(self._kinds)
            and self._node.count_publishers(topic)
            and "overlay" not in topic
        ]
        return "nothing publishes it" + f"; of its type there is {', '.join(others[:5])}" * bool(
            others
        )
