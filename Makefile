PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)

.PHONY: setup setup-lab setup-tuning demo lab test test-system test-long lint bench

setup: $(UV)
	$(UV) sync --frozen --all-extras --no-extra tuning --python $(PYTHON)
	.venv/bin/python -m compileall -q observability_assets ontology resources sensors

setup-lab: setup
	$(UV) sync --frozen --project tests/lab/shop --python $(PYTHON)

setup-tuning: $(UV)
	UV_PROJECT_ENVIRONMENT=.venv-tuning $(UV) sync --frozen --all-extras --no-extra embeddings --python $(PYTHON) $(OPTIONS)

demo: setup
	.venv/bin/ontoscope demo

lab: setup-lab
	@exec .venv/bin/python -m tests.lab $(if $(FAULT),--fault $(FAULT)) $(OPTIONS)

test: setup
	.venv/bin/pytest -n auto --dist worksteal

test-system: setup-lab
	.venv/bin/pytest -n auto --dist loadgroup -m 'system and not long'

test-long: setup
	.venv/bin/pytest -n auto -m long

bench: setup
	.venv/bin/python -m tests.benchmarks.end_to_end

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.tools/uv/bin/uv:
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
