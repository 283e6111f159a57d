"""The real ground and people of the landing benchmark, and its seeded list of descents."""

import csv
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from aerial_track_range.readers.formats.image_files import read_image
from aerial_track_range.simulation.landing_site import OBSTACLES, Descent, Site
from aerial_track_range.simulation.props import PADS
from aerial_track_range.simulation.view_faults import FAULTS, encode, spoiled

FAULT_FRAME = 20
_SIDE_PX, _LEAST_PERSON_PX = 168, 55
_BEACH, _HERIDAL = "flights/beach/photos/DJI_00", "detection/val/heridal/images/train_BLA_000"
_TRAIN, _VAL = (f"detection/{part}/visdrone/images/" for part in ("train", "val"))
# Squares of empty ground by their top left corner (model-labelled). The splits share no flight.
GROUND = {
    ("tune", "lawn"): [
        (f"{_BEACH}28.JPG", 1240, 74),
        (f"{_BEACH}28.JPG", 1316, 934),
        (f"{_BEACH}26.JPG", 1444, 214),
        (f"{_BEACH}29.JPG", 1024, 274),
        (f"{_BEACH}29.JPG", 916, 46),
        (f"{_BEACH}27.JPG", 1064, 938),
    ],
    ("tune", "tarmac"): [
        (f"{_TRAIN}0000137_00960_d_0000160.jpg", 1720, 822),
        (f"{_TRAIN}0000076_00616_d_0000003.jpg", 420, 566),
        (f"{_TRAIN}0000068_02648_d_0000007.jpg", 572, 510),
        (f"{_TRAIN}0000068_00571_d_0000003.jpg", 840, 490),
        (f"{_TRAIN}0000136_02529_d_0000158.jpg", 640, 890),
        (f"{_TRAIN}0000142_04858_d_0000047.jpg", 144, 890),
        (f"{_TRAIN}0000068_00571_d_0000003.jpg", 804, 390),
        (f"{_TRAIN}0000134_01332_d_0000146.jpg", 868, 900),
        (f"{_TRAIN}0000100_03057_d_0000013.jpg", 672, 352),
        (f"{_TRAIN}0000076_00004_d_0000001.jpg", 342, 316),
        (f"{_TRAIN}0000135_00828_d_0000150.jpg", 734, 868),
        (f"{_TRAIN}0000007_05999_d_0000038.jpg", 6, 370),
        (f"{_TRAIN}0000133_00480_d_0000142.jpg", 1284, 544),
        (f"{_TRAIN}0000134_02166_d_0000148.jpg", 1306, 740),
        (f"{_TRAIN}0000076_03930_d_0000013.jpg", 796, 422),
        (f"{_TRAIN}0000145_00401_d_0000001.jpg", 996, 880),
        (f"{_TRAIN}0000010_00569_d_0000056.jpg", 456, 402),
        (f"{_TRAIN}0000071_06967_d_0000011.jpg", 454, 300),
        (f"{_TRAIN}0000135_01327_d_0000151.jpg", 194, 664),
        (f"{_TRAIN}0000125_00574_d_0000123.jpg", 6, 898),
    ],
    ("report", "lawn"): [
        (f"{_HERIDAL}4_10_4.jpg", 80, 46),
        (f"{_HERIDAL}1_9_2.jpg", 140, 50),
        (f"{_HERIDAL}4_10_3.jpg", 140, 130),
        (f"{_HERIDAL}4_14_22.jpg", 136, 150),
        (f"{_HERIDAL}1_7_20.jpg", 104, 150),
        (f"{_VAL}0000021_00800_d_0000003.jpg", 704, 278),
        ("detection/train/unicamp/images/DJI_0084_738.jpg", 76, 890),
    ],
    ("report", "tarmac"): [
        ("detection/train/minsk/images/DJI_0005-0169.jpg", 356, 38),
        ("detection/val/manipal/images/10_IC_P1_frame_000130.jpg", 688, 530),
        (f"{_VAL}0000001_04527_d_0000008.jpg", 1376, 890),
        (f"{_TRAIN}0000165_00925_d_0000088.jpg", 376, 890),
        (f"{_TRAIN}0000165_06125_d_0000114.jpg", 664, 890),
        (f"{_TRAIN}0000102_00192_d_0000022.jpg", 268, 342),
        (f"{_TRAIN}0000008_04499_d_0000045.jpg", 324, 526),
    ],
}
PEOPLE = {"tune": ["train/unicamp", "val/visdrone"], "report": ["val/manipal", "val/heridal"]}
_ROUND = (
    *("obstacle", "lawn", "obstacle", "pad", "fault", "obstacle", "own_shadow", "obstacle"),
    *("tarmac", "obstacle", "downwash", "smallest", "fault", "pad", "obstacle", "stain"),
    *("obstacle", "lawn", "smallest", "tarmac", "own_shadow", "fault"),
)


# What looks like empty ground, or like the aircraft's shadow.
LOOKALIKES = {
    "water": {"water": True},
    "camouflaged": {"obstacle": "box", "camouflaged": True},
    "dark_follower": {"obstacle": "upright", "camouflaged": True, "follows": True},
}


def planned(seed, lookalikes=False):
    """The group that the descent counts in, its kind of ground, its site, and its fault."""
    rng, groups = np.random.default_rng([seed, 3]), list(LOOKALIKES) if lookalikes else _ROUND
    group = groups[seed % len(groups)]
    ground = {"lawn": "lawn", "downwash": "lawn", "tarmac": "tarmac"}.get(group)
    ground = ground or str(rng.choice(["lawn", "tarmac"]))
    mixed = group in ("obstacle", "smallest", "fault")
    on_pad = group == "pad" or ((mixed or group == "own_shadow") and rng.random() < 0.3)
    site = Site(
        seed,
        obstacle=str(rng.choice(OBSTACLES))
        if group == "obstacle"
        else "box" * (group == "smallest"),
        arrives=rng.random() < 0.5,
        smallest=group == "smallest",
        pad=str(rng.choice(PADS)) if on_pad else "",
        stain=group == "stain",
        own_shadow=group == "own_shadow" or (mixed and rng.random() < 0.2),
        downwash=group == "downwash" or (mixed and ground == "lawn" and rng.random() < 0.2),
        navigation=group == "stain" or rng.random() < 0.4,
        size=(960, 540) if rng.random() < 0.25 else (640, 360),
    )
    site = replace(site, **LOOKALIKES.get(group, {}))
    return group, ground, site, FAULTS[seed % len(FAULTS)] if group == "fault" else ""


@cache
def _people(data, split):
    found = []
    for name in PEOPLE[split]:
        with (data / "detection" / name / "boxes.csv").open() as file:
            for row in csv.DictReader(file):
                box = np.array([float(row[key]) for key in ("x1", "y1", "x2", "y2")]).astype(int)
                if row["class"] == "person" and max(box[2:] - box[:2]) > _LEAST_PERSON_PX:
                    found.append((data / "detection" / name / "images" / row["image"], box))
    return found


def cut_out(data, split, rng):
    """A labelled person, parted from the background by GrabCut, with the longer side upright."""
    while True:
        path, (x1, y1, x2, y2) = _people(data, split)[rng.integers(len(_people(data, split)))]
        padded = cv2.copyMakeBorder(read_image(path), 12, 12, 12, 12, cv2.BORDER_REFLECT)
        crop = np.ascontiguousarray(padded[y1 : y2 + 24, x1 : x2 + 24])
        cv2.setRNGSeed(0)
        inside = (12, 12, x2 - x1, y2 - y1)
        mask = cv2.grabCut(crop, None, inside, None, None, 3, cv2.GC_INIT_WITH_RECT)[0] & 1
        x, y, width, height = cv2.boundingRect(mask)
        if mask.sum() > 0.25 * (x2 - x1) * (y2 - y1):
            figure = np.dstack([crop, 255 * mask])[y : y + height, x : x + width]
            return np.ascontiguousarray(np.rot90(figure, int(width > height)))


def rendered(data, split, plan, folder):
    """The video, the sensors of each frame, and the obstacle's width in each. Rendered once."""
    group, kind, site, fault = plan
    seed = site.seed
    rng, video = np.random.default_rng([seed, 4]), folder / f"{split}-{group}-{seed}.mp4"
    name, x, y = GROUND[split, kind][rng.integers(len(GROUND[split, kind]))]
    ground = read_image(data / name)[y : y + _SIDE_PX, x : x + _SIDE_PX].copy()
    if not (truth := video.with_suffix(".npy")).exists():
        figure = cut_out(data, split, rng) if site.obstacle not in ("", "box") else None
        shots = list(Descent(site, ground, figure).shots())
        images = spoiled((shot.frame.image for shot in shots), fault, FAULT_FRAME, seed)
        encode(images, video, site.fps)
        np.save(truth, [shot.across_px for shot in shots])
    return video, list(Descent(site, ground).sensors()), np.load(truth)
