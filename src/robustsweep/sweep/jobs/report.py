"""The `report` job: the page, and the figures and tables that the config asks for."""

import json
import sys

from robustsweep.report.contents import Contents
from robustsweep.report.page.html import write_report
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.store.job_specs import ReportSpec
from robustsweep.sweep.store.receipts import publishing
from robustsweep.sweep.store.saved_plan import RunSettings


def run(settings: RunSettings, spec: ReportSpec) -> None:
    with publishing(settings.store, spec, spec.others_files) as (out, receipt):
        write_report(settings.store.results, Contents(**json.loads(spec.contents)), out)
        receipt.dependencies.run = settings.run


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
