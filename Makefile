PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: setup demo test lint bench

setup: $(UV)
	$(UV) sync --frozen --all-extras --python $(PYTHON)

demo: setup
	.venv/bin/ontoscope demo

test: setup
	.venv/bin/pytest -n auto

bench: setup
	.venv/bin/python -m tests.benchmarks.end_to_end

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
