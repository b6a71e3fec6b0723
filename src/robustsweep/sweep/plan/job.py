"""A planned job, with what it is expected to cost."""

from dataclasses import dataclass

from robustsweep.sweep.store.job_specs import JobSpec


@dataclass(frozen=True)
class Job:
    spec: JobSpec
    summary: str
    seconds: float
    memory: float
    disk: float = 0.0
    due: bool = True
    trials: int = 0


Jobs = dict[str, Job]  # by name, each after those that it waits for
