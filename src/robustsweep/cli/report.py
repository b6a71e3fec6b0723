"""`robustsweep report`: rebuilds the tables, figures and page from a results folder alone."""

import argparse
from contextlib import nullcontext

from robustsweep.sweep.jobs.rebuild import rebuild
from robustsweep.sweep.jobs.terminal_summary import print_answers
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.page_notice import is_page_out_of_date
from robustsweep.sweep.store.paths import Store


def run(arguments: argparse.Namespace) -> None:
    store = Store(arguments.results)
    # Only where a run has locked it, since the file system may have no locks.
    with lock_results(store, enabled=True) if store.lock.exists() else nullcontext():
        studies = rebuild(store)
    if is_page_out_of_date(store):
        print("Warning: a later run did not finish, so these results are out of date. The page says so too.")
    print_answers(store, studies)
    print(f"\nOpen {store.results / 'report.html'}")
