PYTHON ?= python3
BIN := .venv/bin
STARTER := HuggingFaceTB/SmolLM2-135M-Instruct starter
# vLLM brings its own torch. Elsewhere, take the one that the tests run on.
TORCH := torch==2.13.0
ifeq ($(shell nvidia-smi -L >/dev/null 2>&1 && echo gpu),gpu)
INSTALL := -e '.[gpu]'
else
INSTALL := -e . $(TORCH)
endif

.PHONY: run test test-full lint bench bench-gpu

# Opens the console on a live starter run. Without a terminal, finishes the run and verifies it.
run: .venv/.installed
	@run=$$($(BIN)/sov33 run $(STARTER) --detach) && \
	if [ -t 0 ] && [ -t 1 ]; then $(BIN)/sov33-tui $$run; \
	else $(BIN)/sov33 watch $$run && $(BIN)/sov33 verify $$run; fi

# The long tests do not run here, but their imports and fixtures must still exist.
test: lint .venv-vllm/.installed
	$(BIN)/pytest -q -m full --setup-plan >.venv/plan.log || (tail -30 .venv/plan.log; exit 1)
	$(BIN)/pytest -q -n 2 --dist loadfile

test-full: lint .venv-vllm/.installed .venv-peers/.installed
	$(BIN)/pytest -q -n 2 --dist loadfile -m ''

# Each benchmark runs us and the peer in one go. docs/performance.md has the figures.
DATA ?= $(abspath ../shared/data)
PEER := .venv-peers/bin/python
bench: export SOV33_HOME := $(CURDIR)/.bench
bench: .venv/.dev .venv-vllm/.installed .venv-peers/.installed .venv-arena/.installed
	rm -rf .bench && $(BIN)/sov33 ls
	$(BIN)/python -m tests.perf.cpu $(DATA) $(PEER)
	$(BIN)/python -m tests.perf.endpoint $(DATA) $(PEER)
	$(BIN)/python -m tests.perf.worker $(DATA)
	$(BIN)/python -m tests.perf.host $(DATA)
	$(BIN)/python -m tests.perf.wide $(DATA)
	$(BIN)/python -m tests.perf.long_replies $(DATA)
	$(BIN)/python -m tests.perf.ordering $(DATA)
	$(BIN)/python -m tests.perf.verify
	$(BIN)/python -m tests.perf.console
	$(BIN)/python -m tests.perf.screens $(DATA)
	$(BIN)/python -m tests.perf.releases
	$(BIN)/python -m tests.perf.arena --arena-rank .venv-arena/bin/python

# make bench-gpu MODEL=Qwen/Qwen3-1.7B [ROWS="gsm8k choice"]
bench-gpu: export SOV33_HOME := $(CURDIR)/.bench
bench-gpu: .venv/.dev .venv-peers/.installed
	rm -rf .bench && $(BIN)/sov33 ls
	$(BIN)/python -m tests.perf.gpu $(MODEL) $(DATA) $(PEER) $(ROWS)
	$(if $(ROWS),,$(BIN)/python -m tests.perf.gpu_repeat $(MODEL) $(DATA))

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(INSTALL)
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv-vllm/.installed: .venv/.installed tests/vllm_on_cpu/install.py
	$(BIN)/python tests/vllm_on_cpu/install.py .venv-vllm
	touch $@

# The peers see this project's packages, so both sides run on the same torch and vLLM.
.venv-peers/.installed: .venv/.installed
	$(PYTHON) -m venv .venv-peers
	echo $(CURDIR)/.venv/lib/*/site-packages >$$(echo .venv-peers/lib/*/site-packages)/below.pth
	$(PEER) -m pip install -q 'lm-eval[api,hf]==0.4.13' inspect-ai
	touch $@

.venv-arena/.installed:
	$(PYTHON) -m venv .venv-arena
	.venv-arena/bin/pip install -q arena-rank==0.1.1
	touch $@
