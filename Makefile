PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint docs

setup: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[app,basicsr,dev,eyes,synth]"
	@# A reference for tests and benchmarks. It does not build on Python 3.13.
	$(BIN)/python -c "import sys; sys.exit(sys.version_info < (3, 13))" \
		|| $(BIN)/pip install --quiet --no-deps basicsr==1.4.2
	touch $@

demo: setup
	$(BIN)/python scripts/demo.py

test: setup
	@# Many tests start Python anew, and some hosts forbid it to keep its bytecode.
	$(BIN)/python -m compileall -q srgan
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: setup
	$(BIN)/python scripts/write_options_page.py
