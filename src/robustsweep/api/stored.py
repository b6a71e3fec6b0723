"""`robustsweep.run`: the command `robustsweep run`, from Python."""

import codecs
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import xarray as xr

from robustsweep.api.plain_values import as_plain_values
from robustsweep.core.errors import UserError
from robustsweep.core.terminal import FAILURES_TO
from robustsweep.core.yaml_text import format_yaml
from robustsweep.cube.added_trials import with_added
from robustsweep.cube.reader import load_dataset
from robustsweep.sweep.fingerprint.digests import digest_bytes
from robustsweep.sweep.plan.outdated import marking_page_if_refused
from robustsweep.sweep.store.foreign_files import require_own_store
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.writing import replacing
from robustsweep.sweep.study.config import DEFAULT_CONFIG, checked_config, load_config


def run(
    config: str | os.PathLike[str] | Mapping[str, Any] = DEFAULT_CONFIG,
    *,
    cores: int | None = None,
    keep_failing: bool = False,
) -> dict[str, xr.Dataset]:
    """Run what is due, write the results and the page, and return each study's cube by its name.

    The sweep runs in a new process, so it sees the modules as they now are on disk. Paths and `module:name`
    are taken from the working folder.

    Args:
        config: A config file's path, or the same as a dict.
        cores: By default all.
        keep_failing: Go on with a scheme that fails all its first trials.

    Raises:
        ValueError: If the config is faulty, a job fails, or a scheme fails every trial.
    """
    if os.environ.get(FAILURES_TO):
        raise UserError(
            "a study imported a module that calls robustsweep.run. "
            'Put the call under `if __name__ == "__main__":`.'
        )
    path = _saved(config) if isinstance(config, Mapping) else Path(config)
    with marking_page_if_refused([path]):
        checked = load_config([path])
    options = [
        *([] if cores is None else ["--cores", str(cores)]),
        *(["--keep-failing"] if keep_failing else []),
    ]
    _relay([sys.executable, "-u", "-m", "robustsweep", "run", f"--configfile={path}", *options])
    results = Path(checked.results).expanduser()
    # Read whole, since the next run replaces the files.
    paths = {str(study): results / str(study) / "cube.nc" for study in checked.studies}
    return {study: with_added(load_dataset(path), path) for study, path in paths.items()}


def _saved(config: Mapping[str, Any]) -> Path:
    """Write the config to a file. It stays in the store, since the conclusions' commands name it."""

    def refuse(value: Any) -> NoReturn:
        raise UserError(
            f"the config holds {value!r}, but robustsweep.run takes functions only as 'module:name', so "
            "that it can tell when they change. robustsweep.simulate takes the objects themselves."
        )

    plain = as_plain_values(config, refuse)
    text = format_yaml(plain).encode()
    store = Store(Path(checked_config({}, plain, "config").results).expanduser())
    require_own_store(store)
    store.require_no_link_out([])
    path = store.configs / f"{digest_bytes(text)}.yaml"
    with replacing(path) as unfinished:
        unfinished.write_bytes(text)
    return path


def _relay(command: list[str]) -> None:
    """Copy the output as it comes, since a notebook shows only what is written to its own `sys.stdout`."""
    with tempfile.TemporaryDirectory() as folder:
        failures = Path(folder, "failures")
        variables = {
            FAILURES_TO: str(failures),
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "PYTHONIOENCODING": "utf-8",
        }
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=os.environ | variables
        ) as process:
            assert process.stdout is not None
            chunks = iter(partial(os.read, process.stdout.fileno(), 2**16), b"")
            try:
                for text in codecs.iterdecode(chunks, "utf-8", "replace"):
                    print(text, end="", flush=True)
            except KeyboardInterrupt:
                process.send_signal(signal.SIGTERM)
                process.communicate()
                raise
        if process.returncode and failures.exists():
            raise UserError(failures.read_text(encoding="utf-8").strip())
        if process.returncode:
            raise UserError("the run failed. Its output, above, says why.")
