"""The limits on users' text files, beyond which a file is refused before it costs much."""

# Two days of a 30 Hz log, or an hour of 30 Hz video with 45 boxes in every frame.
MOST_LINES = 5_000_000
# Holds that many rows of boxes twice over, and fits in a laptop's memory.
MOST_TEXT_BYTES = 500_000_000
# Bounds the work for a very wide header over short rows, which the bytes do not.
MOST_CELLS = 200_000_000
# The widest real row, a flight app's header, has under 2,000 characters.
LONGEST_LINE = 100_000
# That of a file's name on common file systems.
LONGEST_NAME = 255
# A pixel takes some 10 kB while it is ranged.
MOST_POINTS = 20_000
# Real settings and calibrations nest 5 deep, and Python's recursion ends near 1,000.
DEEPEST_NESTING = 32
# PyYAML takes some seconds over this much; a robot's whole parameter file is a tenth of it.
MOST_DOCUMENT_BYTES = 1_000_000
# Counted with YAML's aliases written out, since a few lines of them can stand for billions.
MOST_YAML_VALUES = 100_000
