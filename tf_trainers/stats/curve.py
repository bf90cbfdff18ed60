"""The learning curve: read from a behavior's event files, and drawn as a PNG."""

import math
from pathlib import Path

import numpy as np

from tf_trainers.files import written_aside
from tf_trainers.stats import tags
from tf_trainers.stats.events import read_scalars

Curve = list[tuple[int, float]]

# Pixels at twice the final size: halving the picture smooths its lines.
_SIZE = 1600, 900
_LEFT, _TOP, _RIGHT, _BOTTOM = 160, 130, 1490, 790
_INK, _GRID, _LINE = "#333333", "#e4e4e4", "#1f6fb2"
_MOST_TICKS = 7
_MOST_DOTS = 60


def read_curve(behavior_folder: Path, tag: str = tags.REWARD) -> Curve:
    """Mean reward by step, over all resumes. Where a resume went back and repeated steps, its values count."""
    curve: Curve = []
    for step, reward in read_scalars(Path(behavior_folder), tag):
        while curve and curve[-1][0] >= step:
            curve.pop()
        curve.append((step, reward))
    return curve


def plot_learning_curve(curve: Curve, title: str, path: Path) -> None:
    # Drawn with Pillow, because importing matplotlib and laying out a figure would add a second to every run.
    from PIL import Image, ImageDraw, ImageFont

    points = np.array([point for point in curve if math.isfinite(point[1])]).reshape(-1, 2)
    steps, rewards = points.T
    step_ticks = _ticks(0, steps.max(initial=_MOST_TICKS))
    reward_ticks = _ticks(rewards.min(), rewards.max()) if len(points) else _ticks(0, 1)

    def to_x(step: np.ndarray) -> list[float]:
        return np.interp(step, step_ticks[[0, -1]], [_LEFT, _RIGHT]).tolist()

    def to_y(reward: np.ndarray) -> list[float]:
        return np.interp(reward, reward_ticks[[0, -1]], [_BOTTOM, _TOP]).tolist()

    image = Image.new("RGB", _SIZE, "white")
    pen = ImageDraw.Draw(image)
    small, large = ImageFont.load_default(26), ImageFont.load_default(38)
    for step, x in zip(step_ticks, to_x(step_ticks), strict=True):
        pen.line([x, _TOP, x, _BOTTOM], _GRID, 2)
        pen.text((x, _BOTTOM + 16), f"{step:,.0f}", _INK, small, anchor="mt")
    for reward, y in zip(reward_ticks, to_y(reward_ticks), strict=True):
        pen.line([_LEFT, y, _RIGHT, y], _GRID, 2)
        pen.text((_LEFT - 16, y), f"{reward:,.7g}", _INK, small, anchor="rm")
    pen.text((_LEFT, _TOP - 60), " ".join(title[:100].split()), _INK, large, anchor="ls")
    pen.text((_LEFT, _TOP - 18), "Mean reward" if len(points) else "No episode ended", _INK, small, anchor="ls")
    pen.text(((_LEFT + _RIGHT) / 2, _BOTTOM + 60), "Steps", _INK, small, anchor="mt")

    line = list(zip(to_x(steps), to_y(rewards), strict=True))
    if line:
        pen.line(line, _LINE, 4)
    for x, y in line if len(line) <= _MOST_DOTS else []:
        pen.ellipse([x - 6, y - 6, x + 6, y + 6], _LINE)
    with written_aside(path) as draft:
        image.reduce(2).save(draft, "PNG", compress_level=3)


def _ticks(low: float, high: float) -> np.ndarray:
    """Evenly spaced round numbers that reach from `low` or below to `high` or above."""
    if math.isclose(low, high, rel_tol=1e-5):
        margin = abs(low) / 10 or 1
        low, high = low - margin, high + margin
    least = (high - low) / _MOST_TICKS
    power = 10.0 ** math.floor(math.log10(least))
    spacing = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)
    return np.arange(math.floor(low / spacing), math.ceil(high / spacing) + 1) * spacing
