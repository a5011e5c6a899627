# Each target sets up its own environment in $(VENV). PYTHON must be 3.13 or 3.14.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := $(VENV)/.installed

.PHONY: demo test lint install requirements

demo: $(INSTALLED)
	$(BIN)/snapjax demo

test: $(INSTALLED)
	$(BIN)/python -m pytest $(TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyrefly check --min-severity error

install: $(INSTALLED)

# uv installs in seconds what takes pip minutes. Bytecode is compiled now, so that the first run is not slow.
$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV) --requirement requirements.txt --editable .
	touch $@

# Pin anew after changing the dependencies in pyproject.toml.
requirements:
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra bench --universal --python-version 3.13 --upgrade \
		--quiet --no-annotate --custom-compile-command "make requirements" --output-file requirements.txt
