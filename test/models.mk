# `make models` checks the scheduler's protocols with spin. `make model-NAME` checks one.
MODEL_GOALS := $(patsubst test/models/%.pml,model-%,$(wildcard test/models/*.pml))

.PHONY: models every-model model-packages $(MODEL_GOALS)
models:
	@$(MAKE) $(BUILD_IN_PARALLEL) every-model

# One goal, since several would take turns.
every-model: $(MODEL_GOALS)

model-packages:
	@scripts/need gcc libc6-dev spin

$(MODEL_GOALS): model-%: model-packages
	@test/models/check test/models/$*.pml $(BUILD)/models/$*
