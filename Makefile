PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint

demo: $(VENV)/.core
	@mkdir -p runs; run=$$(mktemp -d runs/demo-XXXXXX) && set -x && \
	$(BIN)/fakehin fit --data demo --task binary --out $$run && \
	$(BIN)/fakehin test --ckpt $$run/best.ckpt --by subject && \
	$(BIN)/fakehin predict --ckpt $$run/best.ckpt examples/new_claims.csv --rank

test: lint
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=2 $(BIN)/pytest -q --numprocesses auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	@touch $@
