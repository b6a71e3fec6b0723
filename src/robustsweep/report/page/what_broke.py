"""Says what a study's searches did to each scheme, for the page and the terminal."""

import math
from collections.abc import Iterator

from robustsweep.cube.records import FoundAttack
from robustsweep.cube.searches import most_harmful
from robustsweep.report.labels import number, uncapitalised
from robustsweep.report.study_view import StudyView

_MOST_SENTENCES = 12


def what_broke(study: StudyView) -> Iterator[str]:
    """Yield a sentence on each scheme's most harmful attack, and one on each error that was not searched."""
    cube = study.cube
    found = most_harmful(cube.searches)
    for each in found[:_MOST_SENTENCES]:
        error = uncapitalised(cube.long_name(each.metric))
        yield f"{study.label('scheme', each.scheme)} {_outcome(each, error)} {each.description}."
    if len(found) > _MOST_SENTENCES:
        yield f"attacks.csv describes the other {len(found) - _MOST_SENTENCES}."
    for error in cube.errors:
        if error not in cube.ranked_errors:
            yield (
                f"No search maximised {error}, so it has no worst case and no ranking. "
                f"Add the attack {{name: worst, metric: {error}}}."
            )


def _outcome(found: FoundAttack, error: str) -> str:
    at = f"at ε = {number(found.epsilon)}"
    if found.breaks_down:
        return f"breaks down {at}. Its {error} grows without limit as these outliers move away:"
    if math.isinf(found.error):
        return f"fails {at}. The cause:"
    return f"has its largest {error}, {number(found.error)}, {at}. The cause:"
