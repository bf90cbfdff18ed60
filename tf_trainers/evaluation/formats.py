"""An evaluation as JSON data, or as a table."""

from typing import Any

from tf_trainers.evaluation import Evaluation

FORMAT_VERSION = 1

_HEADINGS = {
    "mean_reward": "Mean reward",
    "standard_error": "Std. error",
    "standard_deviation": "Std. dev.",
    "min_reward": "Min",
    "max_reward": "Max",
    "mean_group_reward": "Group reward",
    "mean_length": "Mean length",
}


def as_data(evaluation: Evaluation) -> dict[str, Any]:
    scores = [
        {"behavior": score.team.name, "team": score.team.team, "source": str(score.source)}
        | {"episodes": len(score.rewards), **score.statistics()}
        | {"rewards": score.rewards, "group_rewards": score.group_rewards, "lengths": score.lengths}
        for score in evaluation.scores
    ]
    return {
        "format_version": FORMAT_VERSION,
        "seed": evaluation.seed,
        "complete": evaluation.complete,
        "scores": scores,
    }


def as_table(evaluation: Evaluation) -> str:
    scores = evaluation.scores
    has_groups = any(any(score.group_rewards) for score in scores)
    keys = [key for key in _HEADINGS if has_groups or key != "mean_group_reward"]
    rows = [["Behavior", "Team", "Episodes", *(_HEADINGS[key] for key in keys)]]
    for score in scores:
        values = score.statistics()
        numbers = ["-" if values[key] is None else f"{values[key]:.3f}" for key in keys]
        rows.append([score.team.name, str(score.team.team), str(len(score.rewards)), *numbers])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]) for name, *cells in rows]
    sources = dict.fromkeys(f"{score.team.name} was played by {score.source}" for score in scores)
    return "\n".join([*lines, "", *sources, f"Seed {evaluation.seed}"])
