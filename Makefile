PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
# Only the modules that are imported get compiled, which halves the install, and each of those only once.
unexport PYTHONDONTWRITEBYTECODE
# In the order of their names, or else the files of few and slow tests come last, and one core waits.
IN_PARALLEL := -q --numprocesses auto --dist loadfile --no-loadscope-reorder

.PHONY: demo test pytest lint docs gpu-test floors

demo: $(VENV)/.core
	@mkdir -p runs; run=$$(mktemp -d runs/demo-XXXXXX) && PS4='$$ ' && set -x && \
	$(BIN)/fakehin fit --data demo --task binary --out $$run && \
	$(BIN)/fakehin predict --ckpt $$run examples/new_claims.csv --pretty

test: $(VENV)/.dev
	@$(MAKE) --no-print-directory --jobs 2 lint pytest docs

pytest: $(VENV)/.dev
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=2 $(BIN)/pytest $(IN_PARALLEL)

gpu-test: $(VENV)/.dev
	HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 8 tests/test_gpu.py
	$(BIN)/python benchmarks/epoch.py --synthetic 12000 --synthetic 50000 --accelerator auto

# The tests, with each library that users install at its lower bound. torch stays as constraints.txt has it.
floors:
	$(MAKE) VENV=.venv-floors .venv-floors/.dev
	sed '/^dev = /,$$d' pyproject.toml | grep -oE '"[a-z0-9-]+>=[0-9.]+' | grep -v '"torch>' | sed 's/"//; s/>=/==/' \
		| xargs .venv-floors/bin/python -m pip install --quiet --constraint constraints.txt
	OMP_NUM_THREADS=1 .venv-floors/bin/pytest $(IN_PARALLEL)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# docs/reference/cli.md includes Typer's section on each command. Any warning fails the build.
docs: $(VENV)/.dev
	@mkdir -p build
	$(BIN)/typer fakehin.cli utils docs --name fakehin --output build/typer.md
	sed -n '/^## /,$$p' build/typer.md > build/cli.md
	$(BIN)/zensical build --strict --clean

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	@touch $@
