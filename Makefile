PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CPP_SOURCES = $(shell git ls-files runtime templates schemas tests examples | grep -E '\.(c|cpp|h)$$')
# The tests run in two processes, which would only slow each other down with threads of their own.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# The tests start hundreds of processes. Without bytecode, each would compile backendgen again.
unexport PYTHONDONTWRITEBYTECODE
IN_PARALLEL := -q -n 2 --dist loadfile --durations 10
WITH_NPY := PYTHONPATH="$(CURDIR)/generated/npy"
CONFORM := $(WITH_NPY) $(BIN)/backendgen conform torch_npy --require-native \
	--known tests/conform/npy_known_failures.yaml --json build/conform.json --html build/conform.html

.PHONY: setup bridge demo test test-slow lint generate check conform conform-all conform-generated fuzz bench bench-operators asan oclgrind test-release

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/.extra-%: $(VENV)/.installed
	$(PIP_INSTALL) --editable '.[$*]'
	touch $@

# Generating first keeps any target from running a stale copy of an edited source.
bridge: generate
	$(WITH_NPY) $(BIN)/python -c 'import torch_npy'

demo: setup
	$(BIN)/backendgen generate examples/demo/acme.yaml -o build/acme
	PYTHONPATH=build/acme $(BIN)/python examples/demo/train.py

test: bridge
	$(ONE_THREAD) $(WITH_NPY) $(BIN)/python -m pytest $(IN_PARALLEL)

# What `test` leaves out: pretrained models, the adapters' libraries, wheels and long runs.
test-slow: bridge $(VENV)/.extra-pretrained
	$(ONE_THREAD) $(WITH_NPY) $(BIN)/python -m pytest $(IN_PARALLEL) -m 'slow or packaging or pretrained'

lint: setup
	$(BIN)/backendgen generate schemas/ocl.yaml -o build/ocl
	$(BIN)/backendgen generate examples/npu/pebble.yaml -o build/pebble
	$(BIN)/ruff check . build/ocl
	$(BIN)/ruff format --check --exclude generated --exclude "*.md" .
	@$(BIN)/clang-format --dry-run --Werror $(CPP_SOURCES)
	$(BIN)/mypy codegen generated/npy/torch_npy build/ocl/torch_ocl build/pebble/torch_pebble examples/npu/*.py

generate: setup
	$(BIN)/backendgen generate schemas/npy.yaml -o generated/npy

check: setup
	$(BIN)/backendgen check schemas/npy.yaml -o generated/npy

conform: bridge
	mkdir -p build
	$(CONFORM)

conform-all: bridge
	mkdir -p build
	$(CONFORM) --dtype all

# BACKEND=ocl checks the OpenCL kernels.
BACKEND ?= cdev
conform-generated: bridge
	$(ONE_THREAD) $(BIN)/python -m pytest -q -s -m conformance 'tests/portable/test_conformance.py::test_share[$(BACKEND)]'

# Another SEED gives other programs.
SEED ?= 0
fuzz: bridge
	$(WITH_NPY) $(BIN)/backendgen fuzz torch_npy --programs 20000 --seed $(SEED)

bench: bridge $(VENV)/.extra-bench
	$(ONE_THREAD) $(WITH_NPY) $(BIN)/python benchmarks/run.py --chart docs/performance.svg

bench-operators: bridge
	$(WITH_NPY) $(BIN)/backendgen bench torch_npy
	$(WITH_NPY) $(BIN)/backendgen bench torch_npy --memory

# libstdc++ is preloaded too, or the sanitizer cannot intercept the exceptions that Python loads later.
asan: generate
	BACKENDGEN_CXXFLAGS='-fsanitize=address -g1 -O1' ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	$(ONE_THREAD) $(WITH_NPY) $(BIN)/python -m pytest -q tests/backend -m 'not slow and not measures_memory'

# The OpenCL kernels under a simulator that reports what PoCL forgives: as they are, and as on a GPU.
oclgrind: setup
	$(BIN)/backendgen generate schemas/ocl.yaml -o build/ocl
	$(BIN)/backendgen generate schemas/ocl.yaml -o build/ocl-gpu --templates tests/oclgrind/for_a_gpu
	$(ONE_THREAD) $(BIN)/python tests/oclgrind/grind.py build/ocl
	$(ONE_THREAD) $(BIN)/python tests/oclgrind/grind.py build/ocl-gpu

# make test-release TORCH=2.16.0 PYTHON=python3.13
RELEASE_VENV = .venv-torch$(TORCH)-py$(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
test-release:
	@test -n "$(TORCH)" || { echo "Name a release: make test-release TORCH=2.16.0"; exit 2; }
	test -x $(RELEASE_VENV)/bin/python || $(PYTHON) -m venv $(RELEASE_VENV)
	$(RELEASE_VENV)/bin/python -m pip install --quiet torch==$(TORCH) --editable '.[dev]'
	$(WITH_NPY) $(RELEASE_VENV)/bin/python -c 'import torch_npy'
	$(RELEASE_VENV)/bin/backendgen generate schemas/npy.yaml -o $(RELEASE_VENV)/npy
	PYTHONPATH="$(CURDIR)/$(RELEASE_VENV)/npy" $(ONE_THREAD) $(RELEASE_VENV)/bin/python -m pytest $(IN_PARALLEL)
