"""Time, which comes only from stamps in nanoseconds."""

NS = 1_000_000_000
