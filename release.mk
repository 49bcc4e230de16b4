# `make release` builds the general models; docs/sharing.md lists the variables. A finished step is not repeated.
RECIPES ?= small base
DATASETS ?= rest14,lap14,mams,twitter,arts-rest
RELEASE_DIR ?= runs/release
CARDS_DIR ?= model_cards
TCL_ABSA := $(BIN)/python -m tcl_absa
MODELS := $(RECIPES:%=tcl-%-general)
FOLDERS := $(MODELS) $(MODELS:%=%-int8)

export RELEASE_SETTINGS := DATASETS=$(DATASETS) TRAIN_OPTIONS=$(TRAIN_OPTIONS)

.PHONY: release same-settings
.SECONDARY:
.DELETE_ON_ERROR:

release: same-settings $(FOLDERS:%=$(RELEASE_DIR)/%.scores.json) $(MODELS:%=$(RELEASE_DIR)/%/run.json)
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

# Otherwise a finished trial would pass for the release.
same-settings:
	@mkdir -p $(RELEASE_DIR)
	@for model in $(MODELS:%=$(RELEASE_DIR)/%); do \
		if [ -d $$model ] && [ -f $$model.settings ]; then \
			[ "$$(cat $$model.settings)" = "$$RELEASE_SETTINGS" ] || { \
				echo "$$model was trained with $$(cat $$model.settings). Remove it, or name another RELEASE_DIR." >&2; \
				exit 1; }; \
		else printf '%s\n' "$$RELEASE_SETTINGS" > $$model.settings; fi; \
	done

$(RELEASE_DIR)/tcl-%-general/run.json: | same-settings .venv/.dev
	$(TCL_ABSA) train --recipe $* --dataset $(DATASETS) --output $(@D) --resume $(TRAIN_OPTIONS)

$(RELEASE_DIR)/%-int8/export.json: $(RELEASE_DIR)/%/run.json
	$(TCL_ABSA) export $(<D) --output $(@D) --int8 --overwrite

$(RELEASE_DIR)/%-int8.scores.json: $(RELEASE_DIR)/%-int8/export.json
	$(TCL_ABSA) evaluate $(<D) --dataset $(DATASETS) --json > $@

$(RELEASE_DIR)/%-general.scores.json: $(RELEASE_DIR)/%-general/run.json
	$(TCL_ABSA) evaluate $(<D) --dataset $(DATASETS) --json > $@
