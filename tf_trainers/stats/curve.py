"""The learning curve: read from a behavior's event files, and drawn as a PNG."""

from pathlib import Path

from tf_trainers.files import written_aside
from tf_trainers.stats import tags
from tf_trainers.stats.events import read_scalars

Curve = list[tuple[int, float]]


def read_curve(behavior_folder: Path, tag: str = tags.REWARD) -> Curve:
    """Mean reward by step, over all resumes. Where a resume went back and repeated steps, its values count."""
    curve: Curve = []
    for step, reward in read_scalars(Path(behavior_folder), tag):
        while curve and curve[-1][0] >= step:
            curve.pop()
        curve.append((step, reward))
    return curve


def plot_learning_curve(curve: Curve, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5))
    axes = figure.subplots()
    axes.plot([step for step, _ in curve], [reward for _, reward in curve], marker=".")
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="Steps", ylabel="Mean reward")
    with written_aside(path) as draft:
        figure.savefig(draft, format="png")
