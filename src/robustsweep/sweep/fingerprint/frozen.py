"""Makes a job run exactly the code that its output is named after.

A job imports the user's modules from the bytes that the plan read. So neither an edit during the run, even
one that is then reverted, nor a stale .pyc can reach a result.
"""

import sys
from collections.abc import Mapping

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.sources import Importer, Source


def freeze(code: Code, planned: Mapping[str, Source]) -> None:
    sys.meta_path.insert(0, Importer({module: planned[module] for module in code.modules}))


def require_unchanged(code: Code, planned: Mapping[str, Source]) -> None:
    """Stop a job whose code has changed. An edit elsewhere in the file, as to a claim, does not count."""
    edited = [
        source.path
        for source in map(planned.__getitem__, code.modules)
        if not source.path.is_file() or source.path.read_bytes() != source.content
    ]
    if edited and Codebase().code(code.roots).digest != code.digest:
        raise changed_during_run(", ".join(map(str, edited)))


def changed_during_run(what: str) -> UserError:
    return UserError(
        f"{what} changed after this run began, so this job wrote nothing. Run the command again."
    )
