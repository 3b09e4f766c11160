# `make test` runs both suites. ONLY='GLOB' picks tests by name, as in ONLY='futex/*_procs4'.
TEST_PACKAGES := gcc g++ binutils libc6-dev libzydis-dev libffi-dev libcriterion-dev \
	libjemalloc2 libtcmalloc-minimal4 jq zlib1g-dev libsqlite3-0 golang-go
TEST_BUILD := $(BUILD)/test
TEST_DEFINES := -DBUILD_DIRECTORY='"$(abspath $(BUILD))"' -I$(TEST_BUILD)
CXX_LANGUAGE := -std=gnu++20 -I.
CRITERION_OPTIONS := $(if $(ONLY),--filter '$(ONLY)')

# RUNNER=plain puts test/plain in the place of Criterion.
ifeq ($(RUNNER),plain)
TEST_DEFINES += -isystem test/plain
RUNNER_OBJECTS := $(call objects,test/plain/*.c)
else
RUNNER_LIBRARY := -lcriterion
endif

# What the unit tests may call.
UNIT_SUBJECTS := $(RUNTIME_OBJECTS) \
	$(call objects,shim/base/settings.c shim/base/cpu_quota.c shim/base/text.c shim/base/eh_frame.c shim/base/pool.c shim/base/shared_maps.c) \
	$(call objects,shim/base/topology.c shim/entry/foreign/signature.c shim/entry/trace/json.c shim/entry/port/*/elf_code.c)
UNIT_OBJECTS := $(call objects,test/unit/*.c)
PRELOAD_OBJECTS := $(call objects,test/preload/*.c)
SUPPORT_OBJECTS := $(call objects,test/programs/support/*.c)
PROGRAM_SOURCES := $(call sources,test/programs/*.c test/programs/*.cc)
PROGRAMS := $(addprefix $(BUILD)/,$(basename $(PROGRAM_SOURCES)))
SANITIZED_PROGRAMS := $(addprefix $(TEST_BUILD)/programs/sanitized-,address thread)
PLUGIN := $(TEST_BUILD)/programs/libstarter.so
CASE_LIST := $(TEST_BUILD)/cases.inc

# The packages come first, so the build is left to a second make.
.PHONY: test test-binaries preload-binaries
BUILD_IN_PARALLEL = --no-print-directory --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc))

test:
	@scripts/need $(TEST_PACKAGES)
	@$(MAKE) $(BUILD_IN_PARALLEL) test-binaries
	$(TEST_BUILD)/unit-tests $(CRITERION_OPTIONS)
	$(TEST_BUILD)/preload-tests $(CRITERION_OPTIONS)

test-binaries: $(LIBRARY) $(TEST_BUILD)/unit-tests preload-binaries
preload-binaries: $(TEST_BUILD)/preload-tests $(PROGRAMS) $(SANITIZED_PROGRAMS) $(PLUGIN)

$(TEST_BUILD)/unit-tests: $(UNIT_OBJECTS) $(UNIT_SUBJECTS) $(RUNNER_OBJECTS)
	$(CC) $(CFLAGS) -flto=auto $(LDFLAGS) -o $@ $^ $(RUNNER_LIBRARY)

$(TEST_BUILD)/preload-tests: $(PRELOAD_OBJECTS) $(RUNNER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(RUNNER_LIBRARY)

# Each CASE(name) becomes CASE(program, name), which test/preload/cases.c expands into tests.
$(TEST_BUILD)/preload/cases.c.o: $(CASE_LIST)
$(CASE_LIST): $(PROGRAM_SOURCES) test/programs
	@mkdir -p $(@D)
	grep -E '^(WEFT_|FATAL_)?CASE\(' $(PROGRAM_SOURCES) | \
		sed -E 's|^test/programs/(\w+)\.cc?:(\w+)\(|\2(\1, |' >$@

$(TEST_BUILD)/%.c.o: test/%.c test/test.mk
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(TEST_DEFINES) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) $(EXTRA) -MMD -MP -c -o $@ $<

$(TEST_BUILD)/%.cc.o: test/%.cc test/test.mk
	@mkdir -p $(@D)
	$(CXX) $(CXX_LANGUAGE) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(TEST_BUILD)/%.S.o: test/%.S test/test.mk
	@mkdir -p $(@D)
	$(CC) -MMD -MP -c -o $@ $<

$(patsubst %.c,$(BUILD)/%,$(filter %.c,$(PROGRAM_SOURCES))): %: %.c.o $(SUPPORT_OBJECTS)
	$(CC) $(LDFLAGS) $(EXTRA) -rdynamic -Wl,-rpath,'$$ORIGIN' -o $@ $^ $(LDLIBS)

$(patsubst %.cc,$(BUILD)/%,$(filter %.cc,$(PROGRAM_SOURCES))): %: %.cc.o $(SUPPORT_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $^

$(SANITIZED_PROGRAMS): $(TEST_BUILD)/programs/sanitized-%: test/programs/workloads.c \
		$(SUPPORT_OBJECTS)
	$(CC) $(LANGUAGE) $(CFLAGS) $(WARNINGS) $(LDFLAGS) -fsanitize=$* -o $@ $^

$(PLUGIN) $(addprefix $(TEST_BUILD)/programs/,libtally.so libposts.so libsequence.so): \
		$(TEST_BUILD)/programs/lib%.so: \
		test/programs/plugins/%.c test/programs/plugins/%.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CFLAGS) $(WARNINGS) $(LDFLAGS) -shared -fPIC -Wl,-soname,$(@F) -o $@ $<

# The old kind of hash table, and symbols that share their pages with code.
$(TEST_BUILD)/programs/libdriver.so: test/programs/plugins/driver.c test/programs/plugins/driver.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CFLAGS) $(WARNINGS) $(LDFLAGS) -shared -fPIC \
		-Wl,-soname,$(@F),--hash-style=sysv,-z,noseparate-code -o $@ $<

$(TEST_BUILD)/programs/libgopher.so: test/programs/plugins/gopher.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(BUILD))/go-cache go build -buildmode=c-shared \
		-ldflags=-extldflags=-Wl,-soname,$(@F) -o $@ $<

$(TEST_BUILD)/programs/libcaller.so: test/programs/plugins/caller_aarch64.S
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -nostartfiles -Wl,-soname,$(@F),-z,force-bti -o $@ $<

$(TEST_BUILD)/programs/loading_aarch64: | $(TEST_BUILD)/programs/libcaller.so
$(TEST_BUILD)/programs/foreign: $(TEST_BUILD)/programs/libdriver.so
$(TEST_BUILD)/programs/foreign: private LDLIBS := -lz -lm
$(TEST_BUILD)/programs/foreign_go: $(TEST_BUILD)/programs/libgopher.so
$(TEST_BUILD)/programs/before_main: $(PLUGIN)
$(TEST_BUILD)/programs/lock_wrapper: $(TEST_BUILD)/programs/libtally.so
$(TEST_BUILD)/programs/semaphore_wrapper: $(TEST_BUILD)/programs/libposts.so
$(TEST_BUILD)/programs/rseq_imported: $(TEST_BUILD)/programs/libsequence.so
$(TEST_BUILD)/programs/rseq_found_later: | $(TEST_BUILD)/programs/libsequence.so
$(TEST_BUILD)/programs/registers: $(call objects,test/programs/machine/*_$(ARCH).[cS])
$(TEST_BUILD)/programs/openmp $(TEST_BUILD)/programs/openmp.c.o: private EXTRA := -fopenmp
$(TEST_BUILD)/programs/signal_handlers: private LDLIBS := -lm

-include $(wildcard $(TEST_BUILD)/*/*.d $(TEST_BUILD)/*/*/*.d)
