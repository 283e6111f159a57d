"""Has the ultralytics package export untrained models and say what they find in an image.

It runs as a program of its own, because importing that package changes OpenCV and PyTorch.
"""

import json
import os
import re
import sys
from pathlib import Path

EXPORTS = {
    "yolov8": ("yolov8n.yaml", {}),
    "yolo11_any_size": ("yolo11n.yaml", {"dynamic": True}),
    "yolo26_raw": ("yolo26n.yaml", {}),
    "yolo26_end_to_end": ("yolo26n.yaml", {"nms": False}),
    "oriented": ("yolov8n-obb.yaml", {}),
    "oriented_end_to_end": ("yolo26n-obb.yaml", {"nms": False}),
    "rtdetr": ("yolov8n-rtdetr.yaml", {"imgsz": 320}),
}
MOST_BOXES = 60


def main(folder):
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(folder))
    import cv2
    import torch
    from ultralytics import RTDETR, YOLO
    from ultralytics.nn.autobackend import AutoBackend
    from ultralytics.nn.modules import Conv

    Conv.default_act = torch.nn.Tanh()  # or untrained layers may blow up
    # Warming up imports torchvision, which fails beside a CPU build of PyTorch.
    AutoBackend.warmup = lambda *_, **__: None
    image = cv2.imread(str(folder / "scene.png"))
    for name, (design, options) in EXPORTS.items():
        torch.manual_seed(0)
        package = RTDETR if name == "rtdetr" else YOLO
        model = package(design)
        enliven(model.model, torch.from_numpy(cv2.dnn.blobFromImage(image, 1 / 255, (320, 320))))
        model.model.names = {index: f"kind{index}" for index in model.model.names}
        options = {"imgsz": (256, 320), **options}
        exported = model.export(format="onnx", simplify=False, **options)
        path = Path(exported).replace(folder / f"{name}.onnx")
        loaded = package(str(path))
        (first,) = loaded.predict(image, conf=1e-4, imgsz=options["imgsz"])
        scores = (first.obb or first.boxes).conf.sort(descending=True).values
        floor = float(scores[MOST_BOXES - 1 : MOST_BOXES + 1].mean())
        (result,) = loaded.predict(image, conf=floor, imgsz=options["imgsz"])
        found = result.boxes if result.obb is None else result.obb
        said = {
            "floor": floor,
            "boxes": found.xyxy.tolist(),
            "scores": found.conf.tolist(),
            "classes": [f"kind{int(index)}" for index in found.cls],
            "turned": found.xywhr.tolist() if result.obb else None,
        }
        path.with_suffix(".json").write_text(json.dumps(said))


def enliven(network, batch):
    """Untrained layers shrink every signal to nothing, and all boxes would then score alike."""
    import torch

    def normalise(layer, inputs):
        layer.running_mean.copy_(inputs[0].mean((0, 2, 3)))
        layer.running_var.copy_(inputs[0].var((0, 2, 3)))

    norms = [layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    hooks = [layer.register_forward_pre_hook(normalise) for layer in norms]
    with torch.no_grad():
        for name, layer in network.named_modules():
            if re.search(r"cv[234]\.\d\.2$", name):  # the last layers of a YOLO head
                layer.weight.normal_(0, 0.15)
            if re.search(r"cv2\.\d\.2$", name) and layer.out_channels == 64:
                layer.bias.copy_(-0.6 * torch.arange(64).remainder(16))  # toward small boxes
        network.eval()(batch)
    for hook in hooks:
        hook.remove()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
