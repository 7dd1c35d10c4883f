PYTHON ?= python3
LABEL_STUDIO_VERSION = 1.23.2

# uv compiles nothing, so without this each process that the tests start would compile all of its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test check lint install

demo: install
	.venv/bin/winnow demo $(FILE) $(OPTIONS)

test: install .venv-label-studio-ml/.installed
	.venv/bin/pytest --numprocesses 2 --dist worksteal

# The quick part: no Label Studio, and no test that trains a large model.
check: lint
	.venv/bin/pytest --numprocesses 2 --dist worksteal --ignore tests/live -m "not slow"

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
# uv is several times quicker, but does not read pip's configuration, so pip takes over where it fails.
install_into = .venv/bin/uv pip install --quiet --python $(1) $(2) || $(1)/bin/python -m pip install --quiet $(2)

.venv/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Winnow needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) $(shell grep '^uv==' requirements-dev.txt)

.venv/.installed: pyproject.toml requirements-dev.txt | .venv/bin/uv
	$(PIP) --no-deps $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX)) $(TORCH)
	$(call install_into,.venv,--requirement requirements-dev.txt --editable .)
	touch $@

# Apart from Winnow, because its pins would clash.
.venv-label-studio/.installed: | .venv/bin/uv
	$(PYTHON) -m venv .venv-label-studio
	$(call install_into,.venv-label-studio,label-studio==$(LABEL_STUDIO_VERSION))
	touch $@

# For one test. It needs Flask 1, so it lies in a folder that is put before Winnow's environment on the path.
.venv-label-studio-ml/.installed: | .venv/bin/uv
	$(call install_into,.venv,--target $(@D) label-studio-ml==1.0.9)
	touch $@
