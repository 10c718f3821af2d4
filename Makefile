# Each target does its own set-up inside VENV. It needs only Python 3.11 or later, and make.
PYTHON ?= python3
VENV ?= .venv
# Extra requirements, such as PIN='numpy==1.24.*'.
PIN ?=
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint pi clean

demo: $(VENV)/runtime.done
	@"$(BIN)/irisdoor" demo

test: $(VENV)/dev.done
	@.ci/provide-openssh "$(VENV)"
	PATH="$(BIN):$$PATH" "$(BIN)/python" -m pytest -q $(ARGS)

lint: $(VENV)/dev.done
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# On a Raspberry Pi, as root.
pi:
	@firmware_config/set-up-pi

clean:
	rm -rf "$(VENV)" dist

$(VENV)/pip.done:
	@.ci/make-venv "$(PYTHON)" "$(VENV)"
	@touch $@

$(VENV)/runtime.done: pyproject.toml $(VENV)/pip.done
	"$(BIN)/python" -m pip install --quiet --editable . $(PIN:%='%')
	@touch $@

$(VENV)/dev.done: pyproject.toml $(VENV)/pip.done
	"$(BIN)/python" -m pip install --quiet --editable '.[dev]' $(PIN:%='%')
	@touch $@ $(VENV)/runtime.done
