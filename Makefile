# Needs only Python 3.11+ and make. Everything is installed into folders named .venv*.
PYTHON ?= python3
export UV := $(CURDIR)/.venv-tools/bin/uv
SYNC := $(UV) sync --quiet --locked --inexact --compile-bytecode --python $(PYTHON)
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
# Compiling makes many small allocations, which glibc serves faster with these settings.
TUNED := GLIBC_TUNABLES=glibc.malloc.tcache_count=1000:glibc.malloc.mxfast=0:glibc.malloc.top_pad=16777216:glibc.malloc.hugetlb=1
# What they check is the work of XLA's optimizer, so they run only where that is on.
OPTIMIZER_TESTS := tests/test_lowerings.py tests/stored/test_observations.py \
	tests/stored/test_episodes.py tests/stored/test_trajectories.py \
	tests/policies/test_quality.py tests/test_idle_resets.py
RULE_TESTS := tests/tasks tests/grid tests/xla tests/search/test_paths.py
# Between them, these use every library that jaxsim depends on.
LIBRARY_TESTS := tests/stored/test_formats.py tests/stored/test_recordings.py tests/formats \
	tests/test_make.py tests/cli/test_run.py tests/cli/test_search.py tests/cli/test_view.py \
	tests/cli/test_eval.py tests/search/test_solver.py tests/search/test_queues.py \
	tests/adapters/test_gymnasium_vector.py tests/xla tests/runtime
# These lean on JAX's internals, on its callbacks, devices and gradients, or on its random numbers.
JAX_TESTS := tests/test_batch.py tests/test_idle_resets.py tests/stored/test_trajectories.py \
	tests/policies/test_host.py tests/train/test_ppo.py tests/test_memory.py tests/grid \
	tests/adapters/test_transfer.py

.PHONY: run test test-optimized test-lowest test-newest-jax test-pogema test-rware test-trainers
.PHONY: test-magent test-torchrl lint docs reference bench census gpu wheels dev

run: $(UV) .venv
	$(SYNC) --no-dev
	.venv/bin/jaxsim run configs/pathfinding.toml

# IGNORE names further files and folders to leave out.
test: dev
	$(TUNED) .venv/bin/python $(PYTEST) $(addprefix --ignore ,$(OPTIMIZER_TESTS) $(IGNORE))

# The other targets ask XLA to compile quickly, and users get its defaults.
test-optimized: dev
	XLA_FLAGS= $(TUNED) .venv/bin/python $(PYTEST) $(OPTIMIZER_TESTS) $(RULE_TESTS)

lint: dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	$(UV) tool run --quiet --from import-linter==2.18 lint-imports --no-cache

docs: $(UV)
	$(UV) venv --quiet --allow-existing --no-project --python $(PYTHON) .venv-docs
	$(UV) pip sync --quiet --python .venv-docs docs/site/requirements.txt
	NO_MKDOCS_2_WARNING=1 .venv-docs/bin/mkdocs build --strict -f docs/site/mkdocs.yml

reference: dev
	.venv/bin/python -m docs.site.reference

# Some of the suites: make bench SUITES="small large"
bench: dev
	.venv/bin/python -m benchmarks $(SUITES)

# Some of the jobs: make census JOBS="small pibt"
census: $(UV)
	"$$($(PYTHON) -m benchmarks.environments census)" -m benchmarks.census $(JOBS)

# Some of the parts: make gpu ARGS="step check". With no accelerator: make gpu ARGS=--rehearse
# After `make wheels` nothing is installed, and $(PYTHON) runs with those wheels.
ifeq ($(wildcard .wheels/*.whl),)
gpu: $(UV)
	"$$($(PYTHON) -m benchmarks.environments gpu)" -m benchmarks.gpu $(ARGS)
else
gpu:
	$(PYTHON) -m benchmarks.gpu $(ARGS)
endif

# What images made for JAX on x86-64 tend to lack.
WHEELS ?= gymnasium farama-notifications cloudpickle msgspec platformdirs
WHEELS_PYTHON ?= 3.12
wheels: $(UV)
	rm -rf .wheels .venv-wheels
	.venv-tools/bin/pip download --quiet --no-deps --only-binary :all: --dest .wheels \
		--python-version $(WHEELS_PYTHON) --platform manylinux2014_x86_64 $(WHEELS)

test-pogema: dev
	.venv/bin/python -m pytest -m pogema tests/pogema

test-rware: dev
	.venv/bin/python -m pytest -m rware tests/rware

test-magent: dev
	.venv/bin/python -m pytest -m magent tests/magent

test-trainers:
	$(PYTHON) -m venv .venv-trainers
	.venv-trainers/bin/pip install --quiet -r tests/trainers/requirements.txt pytest hypothesis -e .
	.venv-trainers/bin/python -m pytest -m trainers tests/trainers

# The newest TorchRL. BenchMARL holds it back in `test-trainers`.
# pip installs PyTorch, so that its settings can choose a build for the CPU alone.
test-torchrl: $(UV)
	$(PYTHON) -m venv .venv-torchrl
	.venv-torchrl/bin/pip install --quiet --no-compile $$(grep ^torch== tests/trainers/requirements.txt)
	$(UV) pip install --quiet --python .venv-torchrl --group test -e '.[torchrl]'
	$(TUNED) .venv-torchrl/bin/python -m pytest -m trainers tests/trainers/test_torchrl.py

# The newest JAX needs a newer Python than the oldest that jaxsim supports.
# gymnax would hold JAX back, so its tests are left out. All others: TESTS=tests
NEWEST_PYTHON ?= >=3.12
test-newest-jax: $(UV)
	$(UV) venv --quiet --clear --no-project --python '$(NEWEST_PYTHON)' .venv-newest
	$(UV) pip install --quiet --compile-bytecode --python .venv-newest --group test \
		-e '.[pettingzoo,train]'
	.venv-newest/bin/python -c 'import jax; print("JAX", jax.__version__)'
	$(TUNED) .venv-newest/bin/python $(PYTEST) $(or $(TESTS),$(JAX_TESTS) $(LIBRARY_TESTS)) \
		--ignore tests/adapters/test_gymnax.py --ignore tests/test_docs.py --ignore tests/released

test-lowest: $(UV)
	$(UV) venv --quiet --clear --no-project --python $(PYTHON) .venv-lowest
	$(UV) pip install --quiet --compile-bytecode --python .venv-lowest \
		--resolution lowest-direct -r pyproject.toml --extra train
	$(UV) pip install --quiet --python .venv-lowest --group test
	$(UV) pip install --quiet --python .venv-lowest --no-deps -e .
	$(TUNED) .venv-lowest/bin/python $(PYTEST) $(LIBRARY_TESTS)

dev: $(UV) .venv
	$(SYNC)

# uv would make it without pip, and a `pip install` in it would then go to the system's Python.
.venv:
	$(PYTHON) -m venv $@

$(UV):
	$(PYTHON) -m venv .venv-tools
	.venv-tools/bin/pip install --quiet uv
