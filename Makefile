PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)

.PHONY: setup demo test test-data test-services lint bench

setup: $(UV)
	$(UV) sync --frozen --all-extras --python $(PYTHON)

demo: setup
	.venv/bin/ontoscope demo

test: setup
	.venv/bin/pytest -n auto

test-data: setup
	.venv/bin/pytest -n auto -m data

test-services: setup
	.venv/bin/pytest -m services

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
