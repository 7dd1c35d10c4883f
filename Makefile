PYTHON ?= python3
LABEL_STUDIO_VERSION = 1.23.2

.PHONY: demo test lint install

demo: install
	.venv/bin/winnow demo $(FILE)

test: install
	.venv/bin/pytest

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

install: .venv/.installed .venv-label-studio/.installed

# On Linux the usual torch brings several GB of CUDA libraries. To do without them, set TORCH_INDEX
# to the CPU index that PyTorch's installation page gives.
TORCH = $(shell grep '^torch==' requirements-dev.txt)
PIP = .venv/bin/python -m pip install --quiet

.venv/.installed: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Winnow needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(PIP) --no-deps --index-url $(TORCH_INDEX) $(TORCH))
	$(PIP) --requirement requirements-dev.txt --editable .
	touch $@

# Apart from Winnow, because its pins would clash.
.venv-label-studio/.installed:
	$(PYTHON) -m venv .venv-label-studio
	.venv-label-studio/bin/python -m pip install --quiet label-studio==$(LABEL_STUDIO_VERSION)
	touch $@
