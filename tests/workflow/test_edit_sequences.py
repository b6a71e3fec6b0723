import pytest

from edit_sequences import check_sequence, through_snakemake


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_edits_and_kills_end_equal_to_a_fresh_run(tmp_path, seed):
    assert check_sequence(tmp_path, seed)["edits"] >= 3


@pytest.mark.slow
def test_the_same_through_snakemake(tmp_path):
    assert check_sequence(tmp_path, 3, through_snakemake, steps=2)["edits"] >= 2


def test_the_check_notices_a_stale_result(tmp_path, monkeypatch):
    monkeypatch.setattr("robustsweep.sweep.fingerprint.snapshot.Snapshot._changed", lambda *_: [])
    with pytest.raises(AssertionError, match="Differing data variables"):
        check_sequence(tmp_path, 1, steps=1, editable=["spread", "comment"])
