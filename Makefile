PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: setup demo test lint

setup: $(UV)
	$(UV) sync --frozen --all-extras --python $(PYTHON)

demo: setup
	.venv/bin/ontoscope demo

test: setup
	.venv/bin/pytest -n auto

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
