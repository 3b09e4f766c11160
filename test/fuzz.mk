# `make fuzz` runs each harness for FUZZ_SECONDS, and `make fuzz-NAME` runs one.
FUZZ_SECONDS ?= 10
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := settings eh_frame cpu_quota patch_bytes patch_behavior
FUZZ_GOALS := $(FUZZERS:%=fuzz-%)
FUZZ_CHECKS := address,undefined
PLANNER_SOURCES := $(addprefix arch/$(ARCH)/,patch.c stub.c decode.c skim.c image.c zydis.S)

.PHONY: fuzz fuzz-packages $(FUZZ_GOALS)
fuzz: $(FUZZ_GOALS)

fuzz-packages:
	@scripts/need clang libclang-rt-dev libzydis-dev libffi-dev

# The log is long, so only its end is shown: a summary, or a report and the file that has the input.
$(FUZZ_GOALS): fuzz-%: $(FUZZ_BUILD)/%
	@mkdir -p $<.corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$<. \
		$(addprefix -dict=,$(wildcard test/fuzz/$*.dict)) $<.corpus 2>$<.log || \
		{ grep -v '^#[0-9]' $<.log | tail -n 60; exit 1; }
	@echo "fuzz: $*: $$(tail -n 1 $<.log)"

$(FUZZERS:%=$(FUZZ_BUILD)/%): $(FUZZ_BUILD)/%: test/fuzz/%.c test/fuzz.mk \
		$(wildcard test/fuzz/*.h shim/base/*.h runtime/*.h arch/*.h arch/$(ARCH)/*.h) | fuzz-packages
	@mkdir -p $(@D)
	clang $(LANGUAGE) -O1 -g $(WARNINGS) -fPIE -pie -fsanitize=fuzzer,$(FUZZ_CHECKS) \
		-fno-sanitize-recover=all -o $@ $(ZYDIS_DEFINE) $(filter %.c %.S,$^) $(FUZZ_LINKING)

$(FUZZ_BUILD)/settings: shim/base/settings.c shim/base/text.c
$(FUZZ_BUILD)/eh_frame: shim/base/eh_frame.c
$(FUZZ_BUILD)/cpu_quota: shim/base/cpu_quota.c shim/base/text.c
$(FUZZ_BUILD)/cpu_quota: FUZZ_LINKING := -Wl,--wrap=text_each_line
$(FUZZ_BUILD)/patch_bytes: $(PLANNER_SOURCES)
$(FUZZ_BUILD)/patch_bytes: FUZZ_LINKING := -lZydis
# It changes stacks and handles faults itself, which AddressSanitizer does not allow for.
$(FUZZ_BUILD)/patch_behavior: test/fuzz/assembler.c $(PLANNER_SOURCES)
$(FUZZ_BUILD)/patch_behavior: FUZZ_CHECKS := undefined
