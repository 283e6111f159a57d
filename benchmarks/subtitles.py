"""Ranging accuracy for videos whose subtitles hold only position and height.

    python benchmarks/subtitles.py WORK

The flights are the test flights of accuracy.py, each once with a fixed camera and once on a gimbal.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from accuracy import TEST_SEEDS

from aerial_track_range.evaluation.scores import pooled, scores, warmed_up
from aerial_track_range.evaluation.truth import compare
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.card import subtitles
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import Scenario

# Positions a second, their decimals, and whether the field of view is given.
CASES = ((10, 6, False), (10, 6, True), (1, 6, True), (1, 4, True))
DRAWS = 2


def fly(work, gimbal, seed):
    scenario, flight = Scenario.drawn(seed, gimbal=gimbal), work / f"{seed}-{gimbal}"
    (footage := Footage(scenario)).write(flight, "typical", card=True)
    tables, found = (flight / "detections.csv", flight / "true_points.csv"), {}
    job = Job(flight / "flight.mp4", flight / "out", *tables, video=False, overwrite=True)
    for hertz, decimals, given in CASES:
        for draw in range(DRAWS):
            cues = subtitles(footage.sensed("typical", draw), scenario, hertz, decimals)
            (flight / "flight.srt").write_text(cues)
            run(job, Settings(field_of_view_deg=scenario.field_of_view_deg if given else None))
            found.setdefault((hertz, decimals, given), []).extend(compare(job.out, flight).values())
    return found


if __name__ == "__main__":
    print("| Camera | Positions | `--fov` | Range error | Holds | Half-width | Reliable | Wrong |")
    with ProcessPoolExecutor(2) as pool:
        for gimbal in (False, True):
            flights = list(pool.map(partial(fly, Path(sys.argv[1]), gimbal), TEST_SEEDS))
            for case in CASES:
                found = scores(warmed_up(pooled([c for each in flights for c in each[case]])))
                print(
                    f"| {'Gimbal' if gimbal else 'Fixed'} | {case[0]} Hz, {case[1]} decimals | "
                    f"{'yes' if case[2] else 'no'} | {found['median_error']:.1%} / "
                    f"{found['p90_error']:.1%} | {found['coverage']:.0%} | "
                    f"{found['half_width']:.1%} "
                    f"| {found['reliable']:.0%} | {found['wrong_among_reliable']:.1%} |",
                    flush=True,
                )
