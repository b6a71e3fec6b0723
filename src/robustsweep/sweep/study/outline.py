"""What the config's figures and tables may ask of a study, wherever its trials come from."""

from dataclasses import dataclass
from typing import Any

from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.sweep.study.study import Study


@dataclass(frozen=True, kw_only=True)
class StudyOutline:
    name: str
    axes: list[str]  # the cube's dimensions, apart from the scheme and the seed
    values: dict[str, list[Any]]  # of each setting and of `attack`; for a tied setting, its formulas
    tied: list[str]
    epsilons: list[float | str]  # for each value of p
    schemes: list[SchemeRecord]
    attacks: list[AttackRecord]

    @property
    def swept(self) -> list[str]:
        return [axis for axis in self.axes if len(self.values[axis]) > 1]


def outline_of(study: Study) -> StudyOutline:
    return StudyOutline(
        name=study.name,
        axes=study.axes,
        values={name: study.labels(name) for name in [*study.grid.values, "attack"]},
        tied=study.grid.tied,
        epsilons=study.grid.epsilon_labels(),
        schemes=[variant.record for variant in study.variants],
        attacks=[attack.record for attack in study.attacks],
    )
