PYTHON ?= python3
BIN := .venv/bin
PROTOC := $(BIN)/python -m grpc_tools.protoc --python_out=. --pyi_out=.

.PHONY: demo test lint format proto schema bench clean

demo: .venv/.run
	@$(BIN)/migscaler demo $(ARGS)

# Most of the suite's time is spent waiting on real servers, so it runs wider than the cores.
test: .venv/.dev
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

format: .venv/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

proto: .venv/.dev
	$(PROTOC) -Icloudprovider/rpc/wire=proto proto/expander.proto proto/externalgrpc.proto proto/kubernetes.proto
	$(PROTOC) -Icloudprovider/signals/sources=proto proto/etcd.proto

schema: .venv/.run
	$(BIN)/python deploy/helm/values_schema.py

clean:
	rm -rf .venv .tools dist

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "migscaler needs Python 3.11 or later: make PYTHON=python3.12 ..."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@

.venv/.dev: requirements-dev.txt .venv/.run
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@touch $@
