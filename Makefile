PYTHON ?= python3
BIN := .venv/bin
GPU_BIN := .venv-gpu/bin
BENCH_BIN := .venv-bench/bin

.PHONY: demo test test-gpu docs bench

demo: .venv/installed
	$(BIN)/python examples/make_customers.py demo/customers.csv
	$(BIN)/kentron cluster demo/customers.csv -o demo/segments

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

# On a GPU if there is one, and else in Triton's interpreter.
test-gpu: .venv-gpu/installed
	$(GPU_BIN)/pytest -q -n 2 tests/gpu

docs: .venv/installed
	$(BIN)/python docs/make_api.py

# Python 3.11 gets scikit-learn 1.9 as a peer, and later ones get 1.10.
# The two OpenBLAS variables, where a machine sets them, slow the peers down.
bench: .venv-bench/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BENCH_BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[test]"
	touch $@

# Triton is the oldest that we support. Each CUDA build of PyTorch pins its own, so it comes second.
.venv-gpu/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-gpu
	$(GPU_BIN)/pip install -q --no-compile -c constraints.txt -e . torch pytest pytest-xdist
	$(GPU_BIN)/pip install -q --no-compile triton==3.6.0
	touch $@

.venv-bench/installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/pip install -q -c constraints.txt -r benchmarks/requirements.txt -e .
	touch $@
