# `make release` rebuilds the ready models and the topic encoders; docs/ready-models.md lists the variables.
# A finished step is not repeated. tcl-base comes first, since it teaches the others.
RECIPES ?= base small multilingual
TOPIC_ENCODERS ?= topics-english topics-multilingual
PRODUCTS := dmaste-electronics,dmaste-fashion,dmaste-beauty,dmaste-home
# These three are never trained on. Naming them keeps their sentences out of the others.
KEPT_OUT := dmaste-grocery,mabsa-sight-en:test,arts-rest
REHEARSED := remarks,$(PRODUCTS),memd-clothing,memd-laptop,memd-restaurant,oats-hotels,rest14,lap14,mams
# For the first stage, and for the later ones.
DATASETS ?= $(REHEARSED),memd-books,memd-hotel,oats-coursera,$(KEPT_OUT)
POINTS ?= points,points-made-up,$(REHEARSED),$(KEPT_OUT)
TESTS ?= dmaste-grocery,mabsa-sight-en,rest14,lap14
comma := ,
mabsa = $(subst $() ,$(comma),$(foreach domain,$(1),$(2:%=mabsa-$(domain)-%)))
LANGUAGES := de fr es pt zh ja ar ru en
TESTED_DOMAINS := coursera hotel laptop
# What tcl-multilingual has beside those. In M-ABSA, Dutch and Korean have only test files.
OTHER_DATASETS ?= ,$(call mabsa,$(TESTED_DOMAINS) restaurant,$(LANGUAGES)),$(call mabsa,$(TESTED_DOMAINS),nl ko)
NATIVE := points-world,points-made-up-world,semeval16-es,semeval16-fr,semeval16-nl,semeval16-ru,semeval16-tr
OTHER_POINTS ?= ,$(NATIVE)$(OTHER_DATASETS)
OTHER_TESTS ?= ,$(call mabsa,$(TESTED_DOMAINS),$(LANGUAGES) nl ko)
if_multilingual = $(if $(findstring multilingual,$@),$(1))
RELEASE_DIR ?= runs/release
CARDS_DIR ?= model_cards
TCL_ABSA := $(BIN)/python -m tcl_absa
RELEASE := $(BIN)/python -m tcl_absa.training.release
TRAIN = $(TCL_ABSA) train --recipe $(notdir $(@D)) --output $(@D) --resume $(TRAIN_OPTIONS)
GO_ON = $(TRAIN) --from $(<D) --dataset $(POINTS)$(call if_multilingual,$(OTHER_POINTS))

export RELEASE_SETTINGS := DATASETS=$(DATASETS) POINTS=$(POINTS) OTHER_DATASETS=$(OTHER_DATASETS) \
	OTHER_POINTS=$(OTHER_POINTS) TRAIN_OPTIONS=$(TRAIN_OPTIONS)

.PHONY: release same-settings
.SECONDARY:
.DELETE_ON_ERROR:

release: same-settings $(RECIPES:%=$(RELEASE_DIR)/tcl-%.scores.json) $(TOPIC_ENCODERS:%=$(RELEASE_DIR)/%.done)
ifdef NAMESPACE
	for name in $(RECIPES:%=tcl-%); do $(TCL_ABSA) push $$name $(NAMESPACE)/$$name $(PUSH_OPTIONS) || exit 1; done
else
	@echo "The models are in the package, and their cards in $(CARDS_DIR). NAMESPACE=your-name also pushes them."
endif

# Otherwise a finished trial would pass for the release.
same-settings:
	@mkdir -p $(RELEASE_DIR)
	@for model in $(RECIPES:%=$(RELEASE_DIR)/opinions-%); do \
		if [ -d $$model ] && [ -f $$model.settings ]; then \
			[ "$$(cat $$model.settings)" = "$$RELEASE_SETTINGS" ] || { \
				echo "$$model was trained with $$(cat $$model.settings). Remove it, or name another RELEASE_DIR." >&2; \
				exit 1; }; \
		else printf '%s\n' "$$RELEASE_SETTINGS" > $$model.settings; fi; \
	done

$(RELEASE_DIR)/opinions-%/run.json: | same-settings .venv/.installed
	$(TRAIN) --dataset $(DATASETS)$(call if_multilingual,$(OTHER_DATASETS))

$(RELEASE_DIR)/points-base/run.json: $(RELEASE_DIR)/opinions-base/run.json
	$(GO_ON)

# The teacher is the tcl-base in the package.
TEACHER := $(if $(filter base,$(RECIPES)),$(RELEASE_DIR)/tcl-base.scores.json)

$(RELEASE_DIR)/points-%/run.json: $(RELEASE_DIR)/opinions-%/run.json | $(TEACHER)
	$(GO_ON),feedback-taught

$(RELEASE_DIR)/ready-%/run.json: $(RELEASE_DIR)/points-%/run.json
	$(GO_ON)

# What is scored is the packed model, merged as a user's machine merges it.
$(RELEASE_DIR)/tcl-%.scores.json: $(RELEASE_DIR)/ready-%/run.json
	$(RELEASE) pack $(<D) tcl-$*
	$(RELEASE) parse tcl-$* $(POINTS)
	$(TCL_ABSA) evaluate tcl-$* --dataset $(TESTS)$(call if_multilingual,$(OTHER_TESTS)) --json > $@
	mkdir -p $(CARDS_DIR)
	$(RELEASE) score tcl-$* $@ $(CARDS_DIR)/tcl-$*.md

$(RELEASE_DIR)/%.done: | same-settings .venv/.installed
	$(RELEASE) topics $*
	touch $@
