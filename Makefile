# Each target builds the virtual environment .venv first. Choose an interpreter with PYTHON=...
VENV ?= .venv
BIN := $(VENV)/bin
DEMO ?= setcat-demo

SUITABLE := import sys, venv, ensurepip; sys.exit(not (3, 12) <= sys.version_info < (3, 16))
CANDIDATES := python3.12 python3.13 python3.14 python3.15 python3 python \
	$(wildcard $(HOME)/.pyenv/versions/3.1[2-5]*/bin/python)
PYTHON ?= $(shell for p in $(CANDIDATES); do $$p -c '$(SUITABLE)' 2>/dev/null && echo $$p && break; done)

# `jupyter execute` would store the time of day in every cell.
EXECUTE := import sys, nbclient, nbformat; path = sys.argv[1]; \
	nbformat.write(nbclient.execute(nbformat.read(path, 4), record_timing=False), path)

.PHONY: demo test test-slow lint notebooks

demo: $(VENV)/.installed
	$(BIN)/setcat demo --out $(DEMO) --overwrite

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile -m "not slow"

test-slow: $(VENV)/.installed-all
	$(BIN)/pytest -q -n auto --dist loadfile -m slow --durations 15

lint: $(VENV)/.installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: $(VENV)/.installed-all
	cd notebooks && for notebook in *.ipynb; do $(abspath $(BIN))/python -c '$(EXECUTE)' $$notebook || exit; done

$(VENV)/pyvenv.cfg:
	@test -n "$(PYTHON)" || { echo "setcat-bayes needs Python 3.12 to 3.15 with venv, and none was" \
		"found. Install it from python.org, or with 'pyenv install 3.12', 'uv python install 3.12'" \
		"or 'apt install python3.12-venv'. Then run make again, if need be with" \
		"PYTHON=/path/to/python."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: EXTRAS = serve
$(VENV)/.installed-dev: EXTRAS = serve,dev
$(VENV)/.installed-all: EXTRAS = serve,cluster,notebooks,dev
$(VENV)/.installed $(VENV)/.installed-dev $(VENV)/.installed-all: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@
