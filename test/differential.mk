# `make differential` compares generated programs under weft with the same on kernel threads;
# `make differential-native` compares kernel threads with themselves, to find a race in the programs.
DIFFERENTIAL_SECONDS ?= 20
DIFFERENTIAL_SEED ?= $(shell date +%s)000
DIFFERENTIAL_PROGRAM := $(BUILD)/test/differential/moves
DIFFERENTIAL_RUN = test/differential/run $(DIFFERENTIAL_PROGRAM) $(DIFFERENTIAL_SECONDS) $(DIFFERENTIAL_SEED)

.PHONY: differential differential-native
differential:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev
	@$(MAKE) $(BUILD_IN_PARALLEL) all $(DIFFERENTIAL_PROGRAM)
	@$(DIFFERENTIAL_RUN) $(LIBRARY)

differential-native: $(DIFFERENTIAL_PROGRAM)
	@$(DIFFERENTIAL_RUN)

$(DIFFERENTIAL_PROGRAM): $(call objects,test/differential/*.c test/programs/support/*.c)
	$(CC) $(LDFLAGS) -o $@ $^ -lm
