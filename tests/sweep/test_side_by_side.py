import os
from functools import partial

import pytest

from robustsweep.sweep.processes.side_by_side import side_by_side


@pytest.mark.parametrize("cores", [1, 2])
def test_every_call_is_done_on_return(tmp_path, cores):
    def note(name):
        (tmp_path / name).write_text(str(os.getpid()))

    side_by_side((partial(note, name) for name in "abcde"), cores)
    processes = {(tmp_path / name).read_text() for name in "abcde"}
    assert len(processes) == (1 if cores == 1 else 5)


def test_a_failed_call_fails_the_whole():
    with pytest.raises(RuntimeError, match="failed"):
        side_by_side([lambda: None, partial(os._exit, 3), lambda: None], 2)
