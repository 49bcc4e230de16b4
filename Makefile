PYTHON ?= python3
BIN := .venv/bin
# pip compiles nothing here, so Python must be free to keep the few modules that it compiles on import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow test-xla lint results

install: .venv/.installed

demo: install
	$(BIN)/python -m tcl_absa.cli.demo

test: .venv/.dev .venv/.encoders .venv-endpoint/.installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-slow: .venv/.dev
	$(BIN)/python -m pytest -m slow

test-xla: .venv/.dev .venv-xla/.installed
	$(BIN)/python -m pytest -m slow -k xla

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

results: install
	$(BIN)/python -m results.fill_docs

include release.mk

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e .
	$(BIN)/python -m preprocessing.sources.spacy_models
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
	touch $@

# The tests are offline, and those of two ready models need their encoders.
.venv/.encoders: .venv/.dev
	for name in tcl-small tcl-multilingual; do $(BIN)/python -m tcl_absa predict $$name --text "Nice tests." || exit 1; done
	$(BIN)/python -c "from tcl_absa.topics import encoder as e; e.topic_encoder(e.ENGLISH); e.topic_encoder(e.MULTILINGUAL)"
	touch $@

# What Inference Endpoints has: an older transformers, and not this project.
.venv-endpoint/.installed:
	$(PYTHON) -m venv .venv-endpoint
	.venv-endpoint/bin/python -m pip install --quiet --no-compile \
		torch==2.13.0 transformers==4.51.3 huggingface-hub==0.30.2 "spacy>=3.8,<3.9"
	touch $@

# What a TPU host has: torch-xla with its own torch, and neither spaCy nor datasets.
.venv-xla/.installed:
	$(PYTHON) -m venv .venv-xla
	.venv-xla/bin/python -m pip install --quiet --no-compile \
		torch==2.9.0 torch-xla==2.9.0 transformers==5.27.1 accelerate==1.16.0 scikit-learn typer rich jinja2
	touch $@
