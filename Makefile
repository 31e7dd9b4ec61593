# Needs only Python 3.11+ and make. Everything is installed into folders named .venv*.
PYTHON ?= python3
export UV := $(CURDIR)/.venv-tools/bin/uv
SYNC := $(UV) sync --quiet --locked --inexact --compile-bytecode --python $(PYTHON)
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: run test lint bench test-pogema test-trainers test-newest-jax dev

run: $(UV) .venv
	$(SYNC) --no-dev
	.venv/bin/jaxsim run configs/pathfinding.toml

test: dev
	.venv/bin/python $(PYTEST)

lint: dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# Some of the suites: make bench SUITES="small large"
bench: dev
	.venv/bin/python -m benchmarks $(SUITES)

test-pogema: dev
	.venv/bin/python -m pytest -m pogema tests/pogema

test-trainers:
	$(PYTHON) -m venv .venv-trainers
	.venv-trainers/bin/pip install --quiet -r tests/trainers/requirements.txt pytest hypothesis -e .
	.venv-trainers/bin/python -m pytest -m trainers tests/trainers

# The newest JAX needs a newer Python than the oldest that jaxsim supports.
NEWEST_PYTHON ?= >=3.12
test-newest-jax: $(UV)
	$(UV) venv --quiet --clear --no-project --python '$(NEWEST_PYTHON)' .venv-newest
	$(UV) pip install --quiet --compile-bytecode --python .venv-newest --group test -e '.[train]'
	.venv-newest/bin/python -c 'import jax; print("JAX", jax.__version__)'
	.venv-newest/bin/python $(PYTEST) --ignore tests/adapters --ignore tests/trainers \
		--ignore tests/test_docs.py

dev: $(UV) .venv
	$(SYNC)

# uv would make it without pip, and a `pip install` in it would then go to the system's Python.
.venv:
	$(PYTHON) -m venv $@

$(UV):
	$(PYTHON) -m venv .venv-tools
	.venv-tools/bin/pip install --quiet uv
