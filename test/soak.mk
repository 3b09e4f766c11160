# Long runs, and the unit tests under sanitizers. SOAK_LIBRARY= runs a soak on kernel threads.
SOAK_LIBRARY ?= $(LIBRARY)
SOAK_THREADS ?= 10000000
SOAK_BURST ?= 100000
SOAK_KILLS ?= 20
SOAK_PROGRAM := $(BUILD)/test/soak/threads
SOAK_PRELOAD = $(if $(SOAK_LIBRARY),WEFT_STRICT=1 LD_PRELOAD=$(abspath $(SOAK_LIBRARY)))

.PHONY: soak soak-binaries soak-churn soak-burst soak-recovery soak-stress
soak: soak-churn soak-burst soak-recovery soak-stress

soak-binaries:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev python3
	@$(MAKE) $(BUILD_IN_PARALLEL) $(SOAK_LIBRARY) $(SOAK_PROGRAM)

soak-churn: soak-binaries
	env SOAK_THREADS=$(SOAK_THREADS) $(SOAK_PRELOAD) $(SOAK_PROGRAM) churn

soak-burst: soak-binaries
	env SOAK_THREADS=$(SOAK_BURST) $(SOAK_PRELOAD) $(SOAK_PROGRAM) burst

soak-recovery: soak-binaries
	PYTHONPATH=. python3 test/soak/recovery.py $(SOAK_LIBRARY:%=--lib %) --kills $(SOAK_KILLS)

# After soak-binaries, whose make builds some of the same objects.
soak-stress: soak-binaries
	@$(MAKE) --no-print-directory stress STRESS_SECONDS=1800

$(SOAK_PROGRAM): $(call objects,test/soak/*.c test/programs/support/*.c)
	$(CC) $(LDFLAGS) -o $@ $^

# The sanitizers' own code needs the vector registers, so these builds are not confined.
.PHONY: sanitize sanitize-thread sanitize-undefined
sanitize: sanitize-thread sanitize-undefined

sanitize-undefined:
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(BUILD_IN_PARALLEL) BUILD=$(BUILD)/$@ CONFINED= $(BUILD)/$@/test/unit-tests \
		CFLAGS='-O1 -g -fsanitize=undefined -fno-sanitize-recover=all'
	$(BUILD)/$@/test/unit-tests $(CRITERION_OPTIONS)

# Left out, since they would deny ThreadSanitizer its own memory.
STARVING_TESTS := pool/recovers_from_a_lack_of_memory

# Only the tests that start threads can race. Without setarch, some kernels place the program where
# ThreadSanitizer cannot cope. It warns of fences, which are in code that these tests do not reach.
sanitize-thread:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev
	@mkdir -p $(BUILD)/$@
	@$(CC) $(LANGUAGE) -isystem test/plain -O1 -g -fsanitize=thread $(WARNINGS) -Wno-tsan \
		-o $(BUILD)/$@/unit-tests test/plain/runner.c shim/base/pool.c $(RUNTIME_OBJECTS:$(BUILD)/%.o=%) \
		$$(grep -lE 'thread_start|run_on_four_threads' test/unit/*.c)
	setarch -R $(BUILD)/$@/unit-tests --filter '!($(STARVING_TESTS))'
