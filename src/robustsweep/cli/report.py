"""`robustsweep report`: rebuilds the tables, figures and page from a results folder alone."""

import argparse

from robustsweep.sweep.jobs.rebuild import rebuild
from robustsweep.sweep.jobs.terminal_summary import print_answers
from robustsweep.sweep.plan.outdated import standing
from robustsweep.sweep.store.lock import lock_against_runs
from robustsweep.sweep.store.page_notice import is_page_out_of_date, mark_page_out_of_date
from robustsweep.sweep.store.paths import Store


def run(arguments: argparse.Namespace) -> None:
    store = Store(arguments.results)
    store.require_no_link_out(cube.parent.name for cube in store.results.glob("*/cube.nc"))
    with lock_against_runs(store):
        was_compared, causes = standing(store)
        if not causes and is_page_out_of_date(store):
            causes = ["something changed, and no run has finished since"]
        try:
            studies = rebuild(store)
        finally:
            if causes:
                mark_page_out_of_date(store)
    print_answers(store, studies)
    if causes:
        print(f"\nWarning: these results are out of date: {'; '.join(causes)}. The page says so too.")
    elif not was_compared:
        print("\nThese are the results as they were stored. They were not compared with any code or config.")
    print(f"\nOpen {store.page}")
