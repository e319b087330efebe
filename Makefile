# make up      the testbed as local processes; ARGS goes to `fogran up`, as in ARGS="nyc --port 8001"
# make test    style, types, import layers and every test; ARGS goes to pytest
# make setup   .venv alone. The two above run it when needed.
#
# TORCH=cpu takes PyTorch's CPU build (0.2 GB), TORCH=pypi PyPI's, which on Linux brings 3 GB of CUDA.

PYTHON ?= python3
TORCH ?= $(if $(shell command -v nvidia-smi),pypi,cpu)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: up test setup constraints compose-files

up: setup
	exec $(BIN)/fogran up $(ARGS)

test: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

setup: .venv/ready

.venv/ready: pyproject.toml constraints.txt
	@$(PYTHON) deploy/check_platform.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
ifeq ($(TORCH),cpu)
	$(INSTALL) --no-deps --retries 1 --timeout 20 --index-url $(TORCH_INDEX) torch 2>.venv/torch.log \
		|| echo "No torch from $(TORCH_INDEX) (see .venv/torch.log): taking PyPI's instead."
endif
	$(INSTALL) --editable '.[test]'
	$(BIN)/python -m fogran.problems.warm
	touch $@

# Pin what is now installed in .venv, without local labels such as torch's +cpu.
constraints:
	{ echo '# The tested versions. Written by `make constraints`.'; \
		$(BIN)/python -m pip freeze --exclude fogran | sed 's/+.*//'; } >constraints.txt

# The compose files and scrape configurations come from services/fogran/testbed/containers.py.
compose-files: setup
	$(BIN)/python -m fogran.testbed.compose
