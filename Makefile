PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint full bench figures

run: $(VENV)/.core
	@$(BIN)/mobayes evidence --param D --data osc+cosmo09

# Many tests start a process of their own, which would otherwise compile the package's source again.
test: $(VENV)/.test
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n 2 --dist worksteal

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

full: $(VENV)/.test $(VENV)/.nn
	$(BIN)/python -m pytest -m full
	$(BIN)/python benchmarks/reference_accuracy.py
	$(BIN)/python benchmarks/chain_accuracy.py
	$(BIN)/python benchmarks/tension_accuracy.py
	$(BIN)/python benchmarks/sampler_accuracy.py
	$(BIN)/python benchmarks/release_accuracy.py

bench: $(VENV)/.nn
	set -e; for script in benchmarks/bench_*.py; do $(BIN)/python $$script; done

figures: $(VENV)/.nn
	set -e; for script in paper_figures/*_figure*.py; do $(BIN)/python $$script; done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mobayes needs Python 3.11 or later: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

# One stamp for each extra, such as .venv/.test
$(VENV)/.%: pyproject.toml setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
