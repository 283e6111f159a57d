"""How often the lock is on its object, and how often on something else.

python benchmarks/lock.py clips DATA/video    from each clip's first label, with the detector
python benchmarks/lock.py hostile             1,002 seeded scenes
"""

import sys
from collections import Counter
from pathlib import Path

from aerial_track_range.detection.detector import Detector
from aerial_track_range.evaluation.lock import hostile_run, shares, verdict
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.readers.resources import open_pipeline
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.lookalikes import KINDS
from aerial_track_range.tracking.lock.status import Designation

# Lower seeds were used while developing, and are used by the tests.
SEEDS = range(1000, 1167)


def described(verdicts):
    return ", ".join(f"{name} {share:.1%}" for name, share in shares(verdicts).items())


def clips(folder):
    settings, every = Settings(search_every_s=0), []
    for path in sorted(folder.glob("*.mp4")):
        table = read_table(path.with_suffix(".csv"), ("frame",))
        truth = dict(
            zip(table.frames().tolist(), table.numbers("x1", "y1", "x2", "y2"), strict=True)
        )
        locks = {min(truth): Designation(box=truth[min(truth)])}
        pipeline = open_pipeline(settings, Detector(settings).of, locks=locks)
        results = pipeline.run(Video(path, settings).frames())
        verdicts = [
            verdict(r.lock, truth[r.frame.number]) for r in results if r.frame.number in truth
        ]
        print(f"{path.stem}: {described(verdicts)}")
        every += verdicts
    print(f"all {len(every)} frames: {described(every)}")


def hostile():
    for kind in KINDS:
        runs = [hostile_run(kind, seed) for seed in SEEDS]
        swaps = [seed for seed, run in zip(SEEDS, runs, strict=True) if "wrong" in run]
        print(f"{kind}: {len(swaps)} swaps {swaps}; endings {dict(Counter(r[-1] for r in runs))}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["clips", folder]:
            clips(Path(folder))
        case ["hostile"]:
            hostile()
        case _:
            sys.exit(__doc__)
