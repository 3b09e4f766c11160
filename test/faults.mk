# `make faults` denies weft what it needs. FAULTS='limits signals' picks groups of test/faults/run.
FAULTS_BUILD := $(BUILD)/test/faults
FAULT_PROGRAMS := $(FAULTS_BUILD)/inject $(FAULTS_BUILD)/victim

.PHONY: faults faults-native
faults:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev
	@$(MAKE) $(BUILD_IN_PARALLEL) $(LIBRARY) $(FAULT_PROGRAMS)
	@test/faults/run $(FAULTS_BUILD) $(LIBRARY) $(FAULTS)

faults-native: $(FAULT_PROGRAMS)
	@test/faults/run $(FAULTS_BUILD) none $(FAULTS)

$(FAULTS_BUILD)/inject: $(FAULTS_BUILD)/inject.c.o
	$(CC) $(LDFLAGS) -o $@ $^

$(FAULTS_BUILD)/victim: $(filter-out %/inject.c.o,$(call objects,test/faults/*.c)) \
		$(call objects,test/programs/support/*.c)
	$(CC) $(LDFLAGS) -o $@ $^
