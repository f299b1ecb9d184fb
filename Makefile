# Each target sets up what it needs in a virtual environment, with the versions in constraints.txt.
PYTHON ?= python3
PHOTOS ?= ../shared/data/photos
BIN := .venv/bin
PEERS := .venv-peers/bin

.PHONY: demo test test-gpu parity bench reference

demo: .venv/has-tensorflow
	$(BIN)/python examples/demo.py $(ARGS)

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto --dist loadfile --durations 10 $(ARGS)

test-gpu: .venv/has-test
	AUGKIT_TEST_GPU=1 $(BIN)/pytest tests/backends/cuda tests/reference $(ARGS)

parity: .venv-peers/has-peers
	$(PEERS)/pytest tests/parity $(ARGS)

bench: .venv-peers/has-peers
	$(PEERS)/python -m benchmarks.compare $(PHOTOS) $(if $(ARGS),$(ARGS),--publish)

reference: .venv/has-tensorflow
	$(BIN)/python docs/make_reference.py

.venv/has-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

.venv-peers/has-peers: pyproject.toml benchmarks/requirements.txt
	test -x $(PEERS)/python || $(PYTHON) -m venv .venv-peers
	$(PEERS)/pip install --quiet --requirement benchmarks/requirements.txt --editable .
	touch $@
