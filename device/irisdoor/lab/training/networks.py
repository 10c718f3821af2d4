"""The three small networks, and the loop and export that they share."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

_HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Halves the image once per width, then climbs back `climbs` levels."""

    def __init__(self, widths: tuple[int, ...], climbs: int, outputs: int) -> None:
        super().__init__()
        stages = [_layer(1, widths[0], stride=2)]
        for narrow, wide in pairwise(widths):
            stages.append(nn.Sequential(_layer(narrow, wide, stride=2), _layer(wide, wide)))
        stages[-1].append(_layer(widths[-1], widths[-1], dilation=2))
        levels = range(len(widths) - 2, len(widths) - 2 - climbs, -1)
        self.down = nn.ModuleList(stages)
        self.narrow = nn.ModuleList(_layer(widths[level + 1], widths[level], size=1) for level in levels)
        self.up = nn.ModuleList(_layer(widths[level], widths[level]) for level in levels)
        self.head = nn.Conv2d(widths[levels[-1]], outputs, 1)

    def forward(self, image: Tensor) -> Tensor:
        skips = []
        for stage in self.down:
            image = stage(image)
            skips.append(image)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=False):
            image = up(skip + functional.interpolate(narrow(image), scale_factor=2.0))
        return self.head(image)


def locator() -> UNet:
    """Per 8x8 cell: is an iris centred here, its offset, and its log radius."""
    return UNet((8, 16, 32, 48), climbs=1, outputs=4)


def segmenter() -> UNet:
    """Per 2x2 cell: inside the pupil, inside the limbus, between the lids."""
    return UNet((16, 32, 48, 80), climbs=3, outputs=3)


class Encoder(nn.Module):
    """From a strip's detail and mask, wrapped round by WRAP_PX, to 8 values at each of 8 x 128 cells."""

    def __init__(self) -> None:
        super().__init__()
        # (channels, kernel, stride, dilation). Columns are not padded, so the wrap is used up exactly.
        plan = (
            (24, (4, 6), (2, 2), 1),
            (32, (3, 3), (1, 1), 1),
            (48, (4, 3), (2, 1), 1),
            (48, (3, 3), (1, 1), 2),
        )
        layers: list[nn.Module] = []
        inputs = 2
        for outputs, kernel, stride, dilation in plan:
            layers.append(nn.Conv2d(inputs, outputs, kernel, stride, (1, 0), (1, dilation), bias=False))
            layers += [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
            inputs = outputs
        self.body = nn.Sequential(*layers)
        self.value = nn.Sequential(nn.Conv2d(inputs, 8, (1, 3), bias=False), nn.BatchNorm2d(8))
        self.trust = nn.Conv2d(inputs, 8, (1, 3))

    def forward(self, detail: Tensor) -> Tensor:
        features = self.body(detail)
        return self.value(features) * torch.sigmoid(self.trust(features))


def seeded(seed: int) -> np.random.Generator:
    """Seed PyTorch and keep to one thread, so that a run repeats on the same machine."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    return np.random.default_rng(seed)


def run(network: nn.Module, batch: Tensor) -> Tensor:
    """The network's output, worked out in bfloat16 where the processor has it: that halves the time."""
    with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
        return network(batch.contiguous(memory_format=torch.channels_last)).float()


def fit(
    network: nn.Module, loss_of_batch: Callable[[], Tensor], steps: int, rate: float, title: str
) -> nn.Module:
    """Muon (Jordan et al., 2024) for the inner convolutions and AdamW for the rest, at a falling rate."""
    network.to(memory_format=torch.channels_last).train()
    inner = [weight for weight in network.parameters() if weight.dim() == 4 and min(weight.shape[:2]) > 8]
    rest = [weight for weight in network.parameters() if all(weight is not other for other in inner)]
    momenta = [torch.zeros_like(weight) for weight in inner]
    optimiser = torch.optim.AdamW(rest, rate, weight_decay=0.01, fused=True)
    for step in track(range(steps), description=title):
        now = rate * min(1.0, (step + 1) / (0.02 * steps), 0.01 + 1.3 * (1 - step / steps))
        optimiser.param_groups[0]["lr"] = now
        network.zero_grad()
        loss_of_batch().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        with torch.no_grad():
            for weight, momentum in zip(inner, momenta, strict=True):
                assert weight.grad is not None
                direction = weight.grad.lerp(momentum.lerp_(weight.grad, 0.07), 0.93)
                weight.mul_(1 - 0.06 * now).sub_(_orthogonal(direction), alpha=2 * now)
    return network.eval()


def _orthogonal(direction: Tensor) -> Tensor:
    """The same direction with every singular value near one, by Newton-Schulz iteration."""
    matrix = direction.flatten(1).to(torch.bfloat16 if _HAS_BFLOAT16 else torch.float32)
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(4):
        square = matrix @ matrix.T
        matrix = torch.addmm(matrix, 2.0315 * square @ square - 4.775 * square, matrix, beta=3.4445)
    return matrix.float().view(direction.shape)


def export(network: nn.Module, shape: tuple[int, ...], path: Path, *, any_size: bool = False) -> None:
    """Write ONNX without the exporter's stack traces, which would name the training machine's folders."""
    torch.onnx.export(
        network.eval(),
        (torch.zeros(shape),),
        path,
        input_names=["input"],
        output_names=["output"],
        dynamic_axes={"input": {2: "height", 3: "width"}} if any_size else None,
        opset_version=17,
        dynamo=False,
    )
