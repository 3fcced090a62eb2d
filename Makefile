# Every target sets up what it needs in .venv. Only Python 3.11 or later is assumed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := cli codegen dsl runtime
RULE_FOLDERS := benchmarks dsl/std examples

# A strict editable install is a tree of links, one a file, which mypy can follow. It
# is made again when a file comes or goes, since the stamp's name then changes.
LISTING := $(shell find $(PACKAGES) -type f -not -path '*/__pycache__/*' | sort | cksum | cut -d' ' -f1)
INSTALLED := $(VENV)/installed-$(LISTING)
DEV_TOOLS := $(VENV)/dev-tools
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--config-settings editable_mode=strict --editable
# As a plain install does, so that start-up is quick even where Python may not cache.
PRECOMPILE := $(BIN)/python -m compileall -q build/__editable__.regraft-*
BINDINGS := 'jax==0.10.*' 'iree-base-compiler==3.*'

# An editable install is plain Python, so the compiled build has a venv of its own.
COMPILED := build/compiled
SOURCES := $(shell find $(PACKAGES) extension -type f -not -path '*/__pycache__/*')

.PHONY: demo test test-slow test-compiled test-packaging fuzz verify bench bench-compiled \
	bench-scale lint format install install-bindings install-compiled clean

demo: $(INSTALLED)
	@mkdir -p build/demo
	$(BIN)/regraft compile examples/demo/rules.pdll -o build/demo/rules.py
	$(BIN)/regraft apply build/demo/rules.py examples/demo/input.mlir --trace -o build/demo/output.mlir
	@printf '\n--- before: examples/demo/input.mlir\n'; cat examples/demo/input.mlir
	@printf '\n--- after: build/demo/output.mlir\n'; cat build/demo/output.mlir

test: install
	$(BIN)/pytest -n auto $(ARGS)

test-slow: install
	$(BIN)/pytest -n auto -m slow

test-compiled: install-compiled
	$(COMPILED)/bin/pytest -n auto $(ARGS)

test-packaging: install
	$(BIN)/pytest -m packaging

fuzz: install
	$(BIN)/pytest -n auto tests/fuzz --hypothesis-profile=long

bench: install-bindings
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/lowerings.py
	$(BIN)/python benchmarks/jax_fusion.py

bench-compiled: install-compiled
	$(COMPILED)/bin/python benchmarks/speed.py --plot docs/speed.svg
	$(COMPILED)/bin/python benchmarks/lowerings.py
	$(COMPILED)/bin/python benchmarks/jax_fusion.py

bench-scale: install-bindings
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/foreach.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/jax_fusion.py --growth

verify: install
	$(BIN)/python benchmarks/proofs.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet --diff .
	$(BIN)/regraft fmt --check $(RULE_FOLDERS)
	MYPYPATH=$$(echo build/__editable__.regraft-*) $(BIN)/mypy $(addprefix -p regraft.,$(PACKAGES))
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/black --quiet .
	$(BIN)/regraft fmt $(RULE_FOLDERS)

install: $(DEV_TOOLS) $(INSTALLED)

install-bindings: install
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(BINDINGS)

install-compiled: $(COMPILED)/installed-$(LISTING)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(BIN)/python
	$(INSTALL) .
	$(PRECOMPILE)
	@rm -f $(VENV)/installed-*; touch $@

$(DEV_TOOLS): pyproject.toml | $(BIN)/python
	$(INSTALL) '.[dev]'
	$(PRECOMPILE)
	@rm -f $(VENV)/installed-*; touch $@ $(INSTALLED)

# setuptools would install what it copied to build/lib.* earlier, deleted files included.
# The build falls back to plain Python if it must, which here is a failure.
$(COMPILED)/installed-$(LISTING): pyproject.toml setup.py $(SOURCES)
	$(PYTHON) -m venv $(COMPILED)
	rm -rf build/lib.* $(COMPILED)/installed-*
	REGRAFT_PURE=0 $(COMPILED)/bin/python -m pip install --quiet \
		--disable-pip-version-check '.[dev]' $(BINDINGS)
	$(COMPILED)/bin/regraft --version | grep -F '(compiled)'
	@touch $@
