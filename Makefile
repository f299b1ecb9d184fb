# Each target sets up what it needs in a virtual environment, with the versions in constraints.txt.
PYTHON ?= python3
DATA ?= ../shared/data
PHOTOS ?= $(DATA)/photos
COCO ?= $(DATA)/coco/annotations/instances_val2017.json $(DATA)/coco/val2017
BIN := .venv/bin
PEERS := .venv-peers/bin
# The tests start many processes, each of which would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
OLDEST ?= python3.11
NEWEST ?= python3.15
CORE := tests/steps tests/tracing tests/released/test_stored.py tests/native/test_structs.py \
	$(addprefix tests/config/test_,app.py groups.py targets.py) tests/cli/test_command_line.py \
	$(addprefix tests/engine/test_,collate.py files.py samples.py) tests/codecs/test_jpeg.py \
	tests/backends/test_pool.py tests/loader/test_loader.py tests/sources/test_coco.py tests/storage

.PHONY: demo test test-all test-gpu test-versions parity bench reference docs

demo: .venv/has-tensorflow
	$(BIN)/python examples/demo.py $(ARGS)

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto --dist loadfile --durations 10 $(ARGS)

test-all:
	$(MAKE) test ARGS=--thorough

test-gpu: .venv/has-test
	AUGKIT_TEST_GPU=1 $(BIN)/pytest --thorough tests/backends/cuda tests/reference $(ARGS)

# The core tests with this Python, and with what uv chooses under these arguments.
define test_with
	$(BIN)/uv venv --quiet --clear --python $(1) .venv-versions
	$(BIN)/uv pip install --quiet --python .venv-versions --editable . $(2)
	$(BIN)/uv pip install --quiet --python .venv-versions pytest pytest-xdist scipy aiohttp
	$(BIN)/uv pip install --quiet --python .venv-versions --no-deps opencv-python-headless
	$(BIN)/uv pip freeze --python .venv-versions --exclude-editable | xargs
	.venv-versions/bin/pytest -n auto --dist loadfile --disable-warnings $(CORE) $(ARGS)
endef

test-versions: .venv/has-test
	$(call test_with,$(OLDEST),--resolution lowest-direct)
	$(call test_with,$(OLDEST),'hydra-core>=1.4.0rc3' --prerelease allow)
	$(call test_with,$(NEWEST),--prerelease if-necessary)

parity: .venv-peers/has-peers
	$(PEERS)/pytest tests/parity $(ARGS)

bench: .venv-peers/has-peers
	$(PEERS)/python -m benchmarks.compare $(PHOTOS) $(if $(ARGS),$(ARGS),--publish)
	$(if $(ARGS),,$(PEERS)/python -m benchmarks.files $(PHOTOS) $(COCO) --publish)
	$(if $(ARGS),,$(PEERS)/python -m benchmarks.video $(DATA)/video)
	$(if $(ARGS),,$(PEERS)/python -m benchmarks.translated $(DATA)/pipelines $(DATA)/coco/val2017)
	$(if $(ARGS),,$(PEERS)/python -m benchmarks.tf_routes $(PHOTOS))

reference: .venv/has-test
	$(BIN)/python docs/make_reference.py
	$(BIN)/python docs/make_names.py
	$(BIN)/python docs/make_api.py

docs: .venv/has-docs
	rm -rf build/manual && mkdir -p build/manual
	cp -R README.md CHANGELOG.md CONTRIBUTING.md docs build/manual
	rm -rf build/manual/docs/*.py build/manual/docs/__pycache__
	$(BIN)/zensical build --clean --strict
	$(BIN)/python docs/check_files.py build/manual
	@echo "To read it: python3 -m http.server --bind 127.0.0.1 --directory site"

.venv/has-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[$*]'
	touch $@

.venv-peers/has-peers: pyproject.toml benchmarks/requirements.txt
	test -x $(PEERS)/python || $(PYTHON) -m venv .venv-peers
	$(PEERS)/pip install --quiet --requirement benchmarks/requirements.txt --editable .
	touch $@
