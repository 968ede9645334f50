"""Accuracies in the columns of the paper's Table 2."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from keyclips.evaluation.runner import Outcome

HEADER = ("Method", "# Frames", "Short", "Medium", "Long", "Overall", "LVB", "MLVU")


def _percent(outcomes: Sequence[Outcome], *, by_task: bool = False) -> str:
    """MLVU's figure is the mean of its tasks' accuracies."""
    groups = {outcome.group if by_task else "" for outcome in outcomes}
    means = [fmean(o.right for o in outcomes if not by_task or o.group == g) for g in groups]
    return f"{100 * fmean(means):.1f}" if means else "-"


def _both(outcomes: Sequence[Outcome]) -> str:
    """Without / with subtitles."""
    parts = ([o for o in outcomes if o.setting.subtitles == on] for on in (False, True))
    return " / ".join(map(_percent, parts))


def rows(outcomes: Sequence[Outcome]) -> Iterator[list[object]]:
    for method in dict.fromkeys((o.setting.strategy, o.setting.budget) for o in outcomes):
        own = [o for o in outcomes if (o.setting.strategy, o.setting.budget) == method]
        mme, lvb, mlvu = (
            [o for o in own if o.question[0] == name]
            for name in ("videomme", "longvideobench", "mlvu")
        )
        lengths = ([o for o in mme if o.group == length] for length in ("short", "medium", "long"))
        yield [*method, *map(_both, lengths), _both(mme), _both(lvb), _percent(mlvu, by_task=True)]
