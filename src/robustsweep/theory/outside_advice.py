"""Words what a verdict needs as further rows for a table of trials that were run elsewhere."""

from collections import defaultdict
from collections.abc import Iterable

from robustsweep.cube.reader import Cube
from robustsweep.theory.advice import new_values
from robustsweep.theory.needs import MoreSeeds, Need, StrongerAttack
from robustsweep.theory.wording import listed, setting_text, symbol


def trials_to_add(needs: Iterable[Need], cube: Cube) -> str:
    """Return the trials that are missing, such as `trials at N = 3,000`, or nothing if none would help."""
    added: dict[str, set[float]] = defaultdict(set)
    seeds, wants_attack = 0, False
    for need in needs:
        if isinstance(need, MoreSeeds):
            seeds = max(seeds, need.count)
        elif isinstance(need, StrongerAttack):
            wants_attack = "p" not in cube.absent
        else:
            for name, value in new_values(need):
                added[name].add(float(f"{value:.2g}"))
    places = [
        f"{symbol(name)} = {listed(map(setting_text, sorted(values)))}" for name, values in added.items()
    ]
    wanted = [f"trials at {', with '.join(places)}"] if places else []
    if seeds:
        wanted.append(f"seeds, up to about {seeds:,} in each cell")
    if wants_attack:
        wanted.append("trials with more harmful outliers")
    return ", and ".join(wanted)
