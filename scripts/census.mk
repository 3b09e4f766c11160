# `make census` counts the writes that Ps share. ARGS=--help lists the options.
CENSUS_BUILD := $(BUILD)/census
CENSUS_LIBRARY := $(CENSUS_BUILD)/libweft.so
CENSUS_DRIVER := $(CENSUS_BUILD)/driver

# The library's own sources, with the compiler's hooks; and what those call, without.
CENSUS_SUBJECTS := $(patsubst $(BUILD)/%,$(CENSUS_BUILD)/%,$(filter %.c.o,$(RUNTIME_OBJECTS) $(SHIM_OBJECTS)))
CENSUS_HOOKS := $(patsubst %,$(CENSUS_BUILD)/scripts/census/c/%.c.o,cores hooks kernel lines tally)
CENSUS_WRAPPED := memcpy memset arch_copy arch_cas32 arch_clone_thread \
	clock_use monopoly_init

.PHONY: census
census:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev python3 gdb
	@$(MAKE) $(BUILD_IN_PARALLEL) $(LIBRARY) $(CENSUS_LIBRARY) $(CENSUS_DRIVER)
	@PYTHONPATH=. python3 -B test/census/verdict.py --quiet
	@python3 -B -m scripts.census --lib $(LIBRARY) --build $(CENSUS_BUILD) $(ARGS)

$(CENSUS_LIBRARY): $(CENSUS_SUBJECTS) $(CENSUS_HOOKS) $(filter %.S.o,$(RUNTIME_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-Bsymbolic -o $@ $^ $(CENSUS_WRAPPED:%=-Wl,--wrap=%) $(LIBRARY_LINKING)

$(CENSUS_SUBJECTS): INSTRUMENTS := -fsanitize=thread --param=tsan-instrument-func-entry-exit=0 \
	-Wno-tsan -DCENSUS_SUBJECT -include scripts/census/c/intercept.h
$(CENSUS_SUBJECTS) $(CENSUS_HOOKS): $(CENSUS_BUILD)/%.o: % Makefile scripts/census.mk | supported-libc
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) -g $(INSTRUMENTS) $(CONFINED) $(WARNINGS) -MMD -MP -c -o $@ $<

$(CENSUS_DRIVER): scripts/census/c/driver.c scripts/census/c/census.h \
		$(addprefix scripts/bench/c/,independent/loads.c independent/loads.h support.c loopback.c bench.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CFLAGS) $(WARNINGS) $(LDFLAGS) -fPIE -pie -pthread -o $@ $(filter %.c,$^)

$(TEST_BUILD)/unit-tests: $(CENSUS_BUILD)/scripts/census/c/lines.c.o

-include $(CENSUS_SUBJECTS:.o=.d) $(CENSUS_HOOKS:.o=.d)
