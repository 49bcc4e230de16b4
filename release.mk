# `make release` builds the general models; docs/sharing.md lists the variables. A finished step is not repeated.
RECIPES ?= small base
DATASETS ?= rest14,lap14,mams,twitter,arts-rest
RELEASE_DIR ?= runs/release
CARDS_DIR ?= model_cards
TCL_ABSA := $(BIN)/python -m tcl_absa
MODELS := $(RECIPES:%=tcl-%-general)
FOLDERS := $(MODELS) $(MODELS:%=%-int8)

.PHONY: release
.SECONDARY:
.DELETE_ON_ERROR:

release: $(FOLDERS:%=$(RELEASE_DIR)/%.scores.json) $(MODELS:%=$(RELEASE_DIR)/%/run.json)
	mkdir -p $(CARDS_DIR)
	for name in $(MODELS); do \
		cp $(RELEASE_DIR)/$$name/README.md $(CARDS_DIR)/$$name.md && \
		cp $(RELEASE_DIR)/$$name/run.json $(CARDS_DIR)/$$name.json || exit 1; \
	done
ifdef NAMESPACE
	for name in $(FOLDERS); do $(TCL_ABSA) push $(RELEASE_DIR)/$$name $(NAMESPACE)/$$name $(PUSH_OPTIONS) || exit 1; done
else
	@echo "The models are in $(RELEASE_DIR). Nothing was pushed; add NAMESPACE=your-name for that."
endif

$(RELEASE_DIR)/tcl-%-general/run.json: | .venv/.dev
	$(TCL_ABSA) train --recipe $* --dataset $(DATASETS) --output $(@D) --resume $(TRAIN_OPTIONS)

$(RELEASE_DIR)/%-int8/export.json: $(RELEASE_DIR)/%/run.json
	$(TCL_ABSA) export $(<D) --output $(@D) --int8 --overwrite

$(RELEASE_DIR)/%-int8.scores.json: $(RELEASE_DIR)/%-int8/export.json
	$(TCL_ABSA) evaluate $(<D) --dataset $(DATASETS) --json > $@

$(RELEASE_DIR)/%-general.scores.json: $(RELEASE_DIR)/%-general/run.json
	$(TCL_ABSA) evaluate $(<D) --dataset $(DATASETS) --json > $@
