"""Turns the runs of accuracy.py into Markdown tables and a plot."""

import numpy as np
from matplotlib.figure import Figure

from aerial_track_range.evaluation.scores import error_scores, pooled, quantile, scores

GRADES = ("exact", "rtk", "typical", "poor")
METHODS = {
    "points": "This package",
    "two_view": "Two-view triangulation",
    "level_ground": "Level ground, true height",
}
BARS = {
    "Holds": "coverage",
    "Half-width": "half_width",
    "Reliable": "reliable",
    "Large errors flagged": "large_errors_caught",
    "Reliable but wrong": "wrong_among_reliable",
}


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def percent(value):
    if not np.isfinite(value):
        return "no answer" if np.isinf(value) else ""
    return f"{value:.2%}" if value < 0.01 else f"{value:.1%}"


def errors(compared):
    found = error_scores(compared.error)
    return f"{percent(found['median_error'])} / {percent(found['p90_error'])}"


def report(flights, detected, picture):
    def of(kind, grade, keep=lambda scenario: True):
        runs = [
            found for s, own, _ in flights if keep(s) for (g, _), found in own.items() if g == grade
        ]
        return pooled([found[kind] for found in runs if kind in found])

    table(
        ["Method", *GRADES],
        [
            [name, *("" if (g == "rtk" and k != "points") else errors(of(k, g)) for g in GRADES)]
            for k, name in METHODS.items()
        ],
    )
    typical = of("objects", "typical")
    hovering = of("objects", "typical", lambda scenario: scenario.manoeuvre == "hover")
    subsets = {
        "All": typical,
        "In a hover": hovering[hovering.time_s >= 7],
        **{
            f"On slopes of {a}–{b}°": typical[(typical.slope_deg >= a) & (typical.slope_deg < b)]
            for a, b in ((0, 15), (15, 30), (30, 45))
        },
        "Bundled detector, all objects": detected,
        "Bundled detector, those it finds": detected[detected.found],
    }
    speeds = ("speed_error_moving_mps", "speed_error_parked_mps")
    table(
        [
            "Objects",
            "Count",
            "Answered",
            "Range error",
            "Speed error, moving",
            "Speed error, parked",
        ],
        [
            [
                name,
                str(len(c)),
                percent(scores(c)["answered"]),
                errors(c),
                *(f"{scores(c)[key]:.2f} m/s" for key in speeds),
            ]
            for name, c in subsets.items()
        ],
    )
    bars = {
        f"{label}, {grade}": of(kind, grade)
        for kind, label in (("points", "Pixels"), ("objects", "Objects"))
        for grade in GRADES[1:]
    }
    bars |= {
        f"Pixels in forest, {g}": of("points", g, lambda scenario: scenario.terrain == "forest")
        for g in GRADES[1:]
    }
    bars["Objects by the bundled detector, typical"] = detected[detected.found]
    table(
        ["", *BARS],
        [[name, *(percent(scores(c)[key]) for key in BARS.values())] for name, c in bars.items()],
    )
    error, held = np.vstack([scale for _, _, scale in flights]).T
    print(
        f"Scale from vehicles: median error {quantile(error, 0.5):.1%}, 90th percentile "
        f"{quantile(error, 0.9):.1%}, interval holds {held.mean():.1%}"
    )

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    panels = figure.subplots(1, 3)
    for panel, grade in zip(panels, ("typical", "poor"), strict=False):
        for kind, name in METHODS.items():
            ordered = np.sort(of(kind, grade).error) * 100
            panel.plot(ordered, np.linspace(0, 100, len(ordered)), label=name)
        panel.set(
            xscale="log",
            xlim=(0.1, 100),
            ylim=(0, 100),
            xlabel="Range error (%)",
            title=f"{grade.title()} navigation",
        )
        panel.set_xticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
    panels[0].set_ylabel("Pixels within it (%)")
    panels[0].legend(loc="lower right", fontsize=8)
    for grade, colour in zip(GRADES[1:], ("C4", "C0", "C3"), strict=True):
        given = (every := of("points", grade))[np.isfinite(every.range_m)]
        width = np.log(given.high_m / given.range_m)
        bins = np.array_split(np.argsort(width), 12)
        actual = [
            100 * quantile(np.abs(np.log(given.range_m / given.true_m))[rows], 0.9) for rows in bins
        ]
        panels[2].loglog(
            [100 * np.median(width[rows]) for rows in bins], actual, "o-", color=colour, label=grade
        )
    panels[2].plot([0.3, 40], [0.3, 40], "k:", label="ideal")
    panels[2].set(
        xlabel="Half-width of the 90% interval (%)",
        ylabel="90th percentile of the error (%)",
        title="Error bars",
    )
    panels[2].legend(fontsize=8)
    for panel in panels:
        panel.grid(alpha=0.3)
    figure.savefig(picture, dpi=90)
