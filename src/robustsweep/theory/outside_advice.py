"""Words what a verdict needs as further rows for a table of trials that were run elsewhere."""

from collections.abc import Iterable

from robustsweep.cube.reader import Cube
from robustsweep.theory.advice import Wanted
from robustsweep.theory.needs import Need
from robustsweep.theory.wording import listed, setting_text, symbol


def trials_to_add(needs: Iterable[Need], cube: Cube) -> str:
    """Return the trials that are missing, such as `trials at N = 3,000`, or nothing if none would help."""
    added, _, seeds, weakly_attacked = Wanted.by(needs)
    rounded = {name: sorted({float(f"{value:.2g}") for value in values}) for name, values in added.items()}
    places = [f"{symbol(name)} = {listed(map(setting_text, values))}" for name, values in rounded.items()]
    wanted = [f"trials at {', with '.join(places)}"] if places else []
    if seeds:
        wanted.append(f"seeds, up to about {seeds:,} in each cell")
    if weakly_attacked and "p" not in cube.absent:
        wanted.append("trials with more harmful outliers")
    return ", and ".join(wanted)
