PYTHON ?= python3
CORES ?= all
CONFIG ?= config/config.yaml
BIN := .venv/bin
# A version, which uv finds or downloads, or the path of an interpreter.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15

.PHONY: run setup test test-slow test-exams test-cluster test-dask test-slurm test-install test-lowest test-newest lint

run: setup
	$(BIN)/robustsweep run --cores $(CORES) --configfile $(CONFIG)

setup: .venv/ready

.venv/ready: pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit("robustsweep needs Python 3.11 or newer: make PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --requirement envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@# Snakemake starts four times slower without bytecode. pip would compile on one core, tests and all.
	-$(BIN)/python -m compileall -qq -j 0 -x /tests/ src .venv/lib
	touch $@

test: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal

test-slow: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal -m slow

# A fifth of each exam of the judge, on one set of seeds.
test-exams: setup
	for exam in benchmarks/exams/*/; do \
		$(BIN)/python benchmarks/exam.py $$exam --sets 1 --every 5 --least-right 0.25 || exit 1; \
	done

# Needs root, and Debian's slurm-wlm, munge and iproute2.
# The second half mostly waits, so it runs beside the first, on a Slurm of its own.
test-cluster: setup
	$(MAKE) --jobs 2 --output-sync test-dask test-slurm

test-dask: setup
	tests/cluster/with-slurm $(BIN)/pytest -m 'cluster and not without_dask'

test-slurm: setup
	tests/cluster/with-slurm $(BIN)/pytest -m 'cluster and without_dask'

test-install: setup
	$(BIN)/pytest -m install

# Between them, these tests use every dependency.
DEPENDENCY_TESTS := tests/report/test_page.py tests/report/test_layout.py tests/report/test_tables.py \
	tests/datafile/test_table.py tests/fitting/test_classes.py tests/fitting/test_formulas.py \
	tests/models/neuron/test_adapter.py \
	tests/sweep/test_fingerprint.py tests/sweep/test_own_model.py tests/sweep/test_grid.py \
	tests/cluster/test_executor.py tests/cluster/test_pools.py tests/sweep/test_config.py \
	tests/workflow/test_examples.py::test_the_koller_stahel_example_has_their_values \
	tests/workflow/test_replay.py::test_a_difference_in_one_cell_reruns_that_scheme_alone \
	tests/workflow/test_replay.py::test_the_last_releases_trials_are_kept_and_its_searches_run_again \
	tests/workflow/test_search.py::test_a_search_reaches_the_known_worst_case_and_hands_it_over

test-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest --numprocesses auto --dist worksteal -m 'not cluster' $(DEPENDENCY_TESTS)

test-newest: .venv-newest/ready
	.venv-newest/bin/pytest --numprocesses auto --dist worksteal -m 'not cluster' $(DEPENDENCY_TESTS)

# Each lower bound of pyproject.toml becomes an exact version. Other packages keep their pins where they can.
.venv-lowest/ready: .venv/ready
	$(BIN)/uv venv --quiet --clear --python $(OLDEST_PYTHON) $(@D)
	sed -nE 's/^ +"([^">]+)>=([^",]+).*/\1==\2/p' pyproject.toml > $(@D)/bounds.txt
	cp envs/requirements.txt $(@D)/pins.txt
	$(BIN)/uv pip compile --quiet --python $(@D) --extra test --constraints $(@D)/bounds.txt \
		--output-file $(@D)/pins.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(@D) --constraints $(@D)/pins.txt --editable '.[test]'
	touch $@

# Unpinned, since the pinned NumPy is older than this Python.
.venv-newest/ready: .venv/ready
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --editable '.[test]'
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry src
