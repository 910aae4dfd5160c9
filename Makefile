# The camera library, genicam, has no build for a later Python.
PYTHON ?= python$(file < .python-version)
VENV ?= .venv
BIN = $(VENV)/bin
# Compiled before tests, as an install would: a restart is timed, and Python may have been told to keep no bytecode.
PACKAGES = acquisition config kernels service
# The fixed baseline that speed ratios are taken against. Without it, `make bench` gives times alone.
YARDSTICK ?= ../shared/bench/yardstick.py
# Holds Numba, OpenCV, NumPy and OpenBLAS to what a processor without AVX-512 has.
AVX2 = NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= OPENCV_CPU_DISABLE=AVX512-SKX OPENBLAS_CORETYPE=Haswell \
	NPY_DISABLE_CPU_FEATURES=X86_V4

.PHONY: demo test soak bench accuracy constraints

demo: $(VENV)/installed
	$(BIN)/tilegate demo

test: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q $(PACKAGES)
	$(BIN)/pytest -n 2 --dist loadgroup

soak: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q $(PACKAGES)
	unshare -rm $(BIN)/python -m tests.soak 200 20000
	unshare -rm $(BIN)/python -m tests.soak 0 20000

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.speed $(YARDSTICK)
	$(AVX2) $(BIN)/python -m benchmarks.speed $(YARDSTICK)
	$(BIN)/python -m benchmarks.limits
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.finding
	$(BIN)/python -m benchmarks.placing
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.proof
	$(BIN)/python -m benchmarks.latency sources tiles slates large
	$(BIN)/python -m benchmarks.camera rate cable
	$(BIN)/python -m benchmarks.plc crowd modbus socket
	$(BIN)/python -m benchmarks.records
	$(BIN)/python -m benchmarks.operating

# DATA holds the public image sets that docs/performance.md names.
accuracy: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.shade
	$(BIN)/python -m benchmarks.slates
	$(BIN)/python -m benchmarks.camera lamp
ifdef DATA
	$(BIN)/python -m benchmarks.real_shade $(DATA)/shade/desert-oak
	$(BIN)/python -m benchmarks.surface $(DATA)/surface/*
	$(BIN)/python -m benchmarks.chips $(DATA)/ceramic
	$(BIN)/python -m benchmarks.photograph $(DATA)/conveyor/cracked.jpg
	$(BIN)/python -m benchmarks.conveyors $(DATA)/prints cells
	$(BIN)/python -m benchmarks.conveyors $(DATA)/prints formats
	for case in file faces cuts; do $(BIN)/python -m benchmarks.prints $(DATA)/prints $$case; done
	$(BIN)/python -m benchmarks.dark $(DATA)/prints
	$(BIN)/python -m benchmarks.lessons $(DATA)/prints
	$(BIN)/python -m benchmarks.guards $(DATA)/prints
endif

# Pins the versions that are installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt .python-version
	@command -v $(PYTHON) >/dev/null || { echo "tilegate needs $(PYTHON): install it, or give make PYTHON=its-path"; exit 1; }
	$(PYTHON) -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
