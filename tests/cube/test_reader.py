"""What the writer stores, the reader gives back as records."""

import fcntl
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr

from robustsweep import simulate
from robustsweep.core.errors import UserError
from robustsweep.cube.cells import attack_of, cells_of
from robustsweep.cube.reader import Cube, load_dataset, open_cube

FIXTURES = Path(__file__).parents[1] / "fixtures"


def shrunk(X, factor=1.0, tag="", sizes=()):
    return factor * X.mean(axis=0)


@pytest.fixture(scope="module")
def dataset():
    schemes = [
        {"name": "mine", "estimator": shrunk, "factor": [0.5, 1], "tag": "fixed"},
        {"estimator": shrunk, "tag": "x,y", "sizes": [[2, 3]]},
        {"estimator": "median", "oracle": True},
    ]
    attacks = [
        {"name": "shift", "distance": [1, 5]},
        {"name": "shift", "distance": {"search": [1, 9]}, "fits": 22},
    ]
    return simulate(
        model="mean", epsilon=["4 / N", 0.25], N=40, d=2, seeds=2, schemes=schemes, attack=attacks, claims=[]
    )


def test_schemes_and_attacks_come_back_as_records(dataset):
    cube = Cube(dataset)
    assert [(each.base_name, each.shown) for each in cube.schemes.values()] == [
        ("mine", {"factor": "0.5"}),
        ("mine", {"factor": "1"}),
        ("shrunk", {"sizes": "[2, 3]", "tag": "x,y"}),
        ("median", {"oracle": "true"}),
    ]
    assert cube.schemes["mine[factor=0.5]"].given == {"factor": 0.5, "tag": "fixed"}
    assert [each.label_without("distance") for each in cube.attacks.values()] == [
        "shift",
        "shift",
        "shift[fits=22]",
    ]
    assert all(label == record.label for label, record in (cube.schemes | cube.attacks).items())
    assert [cube.epsilon_of(p) for p in cube.coordinate("p")] == ["4 / N", 0.25]


def test_a_cube_of_an_earlier_release_gives_the_same_records(dataset):
    older = dataset.copy()
    del older.attrs["labels"]
    new, old = Cube(dataset), Cube(older)
    assert (old.schemes, old.attacks) == (new.schemes, new.attacks)
    assert [old.epsilon_of(p) for p in old.coordinate("p")] == ["4 / N", 0.25]
    assert "labels" not in older.attrs


def test_a_name_that_looks_like_options_stays_a_name():
    scheme = {"name": "mine[v=2]", "estimator": "median"}
    cube = Cube(simulate(model="mean", p=1, N=10, d=1, seeds=1, schemes=[scheme], claims=[]))
    [record] = cube.schemes.values()
    assert (record.base_name, record.shown, record.is_named("mine")) == ("mine[v=2]", {}, False)


def test_a_searched_cell_has_its_own_winner_also_in_a_part_of_the_cube(dataset):
    winners = {
        (each["scheme"], each["epsilon"]): each["all_options"]["distance"]
        for each in json.loads(dataset.attrs["searches"])
    }
    assert len(set(winners.values())) > 1
    part = Cube(dataset.isel(scheme=[3, 1], p=[1], attack=[2, 0]))
    for cell in cells_of(part):
        fixed = attack_of(cell).given.get("distance")
        assert cell.attack_distance == (fixed or winners[cell.scheme, 0.25])
    assert len(part.found_attacks) == 2


@pytest.mark.parametrize("path", sorted(FIXTURES.rglob("cube.nc")), ids=lambda path: path.parent.name)
def test_stored_cubes_open_whole(path):
    xr.testing.assert_identical(load_dataset(path), xr.load_dataset(path))
    with open_cube(path) as cube:
        assert [scheme.label for scheme in cube.schemes.values()] == cube.coordinate("scheme")
        assert all(cell.epsilon == pytest.approx(1 - cell.p) for cell in cells_of(cube))


def test_reading_takes_no_lock(dataset, tmp_path):
    """HDF5's own `flock` would fail on a file that is locked, as it does where there are no locks."""
    path = tmp_path / "cube.nc"
    dataset.to_netcdf(path)
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        xr.testing.assert_equal(pickle.loads(pickle.dumps(load_dataset(path))), dataset)
        with open_cube(path) as cube:
            assert cube.values("mean_error").shape == (24, 2)


def test_what_is_no_cube_of_this_format_is_refused(dataset, tmp_path):
    path = tmp_path / "cube.nc"
    dataset.assign_attrs(format_version=2).to_netcdf(path)
    with pytest.raises(UserError, match="a newer robustsweep"):
        load_dataset(path)
    for content in (b"", b"not netCDF", path.read_bytes()[:3000]):
        path.write_bytes(content)
        with pytest.raises(UserError, match="cannot read the cube"):
            load_dataset(path)


def test_the_writer_and_the_terminals_files_import_no_heavy_library():
    code = """
import sys
import robustsweep.report.contents, robustsweep.report.labels, robustsweep.report.page.answer_file
assert not {"numpy", "matplotlib"} & sys.modules.keys()
import robustsweep.cube.writer
assert not {"xarray", "pandas", "scipy.stats"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
