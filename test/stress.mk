# `make stress` runs generated programs under the chaos library; `make stress-native` runs them on
# kernel threads, to tell a fault of theirs from one of weft's.
STRESS_SECONDS ?= 60
STRESS_SEED ?= $(shell date +%s)000
STRESS_PROGRAM := $(BUILD)/test/stress/mix

.PHONY: stress stress-native
stress:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev gdb python3
	@$(MAKE) $(BUILD_IN_PARALLEL) chaos $(STRESS_PROGRAM)
	@test/stress/run $(STRESS_PROGRAM) $(STRESS_SECONDS) $(STRESS_SEED) $(CHAOS_LIBRARY)

stress-native: $(STRESS_PROGRAM)
	@test/stress/run $(STRESS_PROGRAM) $(STRESS_SECONDS) $(STRESS_SEED)

$(STRESS_PROGRAM): $(call objects,test/stress/*.c test/programs/support/*.c)
	$(CC) $(LDFLAGS) -o $@ $^ -lm
