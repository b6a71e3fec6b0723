"""With `keep_estimates`, trial files hold each whole fit, so that new metrics need no estimator to run."""

import io
import pickle
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from robustsweep.core.trial import Attempt
from robustsweep.sweep.store import archive


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """NumPy would silently drop the attributes of a subclass, such as a regressor's `predict`."""
        as_array = isinstance(value, np.ndarray) and type(value).__reduce__ is np.ndarray.__reduce__
        if as_array and getattr(value, "__dict__", None):
            return _array_with, (np.asarray(value), type(value), vars(value))
        return super().reducer_override(value)


def _array_with(array: Any, kind: type, attributes: dict[str, Any]) -> Any:
    restored = array.view(kind)
    vars(restored).update(attributes)
    return restored


def pickled(attempt: Attempt) -> bytes | None:
    """None for an estimate that cannot be pickled, such as an open connection. New metrics then refit it."""
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(attempt)
    except (pickle.PicklingError, TypeError, ValueError, AttributeError, RuntimeError):
        return None
    return buffer.getvalue()


def write_fits(writer: archive.Writer, piece: int, fits: list[bytes | None]) -> None:
    writer.file.writestr(f"{piece}/fits", pickle.dumps(fits))


class KeptFits:
    def __init__(self, files: dict[str, list[str]]) -> None:
        self._files = files
        self._of_cell = lru_cache(maxsize=1)(self._read)

    def get(self, cell: str, seed: int) -> tuple[bytes | None, bool]:
        """A pickled `Attempt`, and whether that trial was stopped."""
        return self._of_cell(cell).get(seed, (None, False)) if cell in self._files else (None, False)

    def _read(self, cell: str) -> dict[int, tuple[bytes | None, bool]]:
        fits: dict[int, tuple[bytes | None, bool]] = {}
        headers = {path: header for path in self._files[cell] if (header := archive.read_header(Path(path)))}
        # A trial that was stopped, then run again under a longer timeout, is in two files. The later wins.
        for path, header in sorted(headers.items(), key=lambda item: item[1]["timeout"]):
            stopped = {seed for key, seed in header["stopped"] if key == cell}
            with zipfile.ZipFile(path) as file:
                for number, (key, start, _) in enumerate(header["pieces"]):
                    if key == cell:
                        kept = enumerate(pickle.loads(file.read(f"{number}/fits")), start)
                        fits |= {seed: (fit, seed in stopped) for seed, fit in kept}
        return fits
