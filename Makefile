# `make` builds build/libweft.so. The README lists the other goals.

# Many goals install packages and then build in a second make, which knows nothing of what the first
# is building. So several goals take turns, each in a make of its own that is as parallel as asked.
ifneq ($(word 2,$(MAKECMDGOALS)),)
.NOTPARALLEL:
.PHONY: $(MAKECMDGOALS)
$(sort $(MAKECMDGOALS)):
	@$(MAKE) --no-print-directory $@
else

BUILD ?= build
# A compiler may be installed only by the goal that needs it, and is then the machine's own.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
ARCHES := $(patsubst arch/%/arch.mk,%,$(wildcard arch/*/arch.mk))
OTHER_ARCHES := $(filter-out $(ARCH),$(ARCHES))
$(if $(filter $(ARCH),$(ARCHES)),,$(error weft runs on $(ARCHES), and $(CC) builds for $(ARCH)))
.DEFAULT_GOAL := all
include arch/$(ARCH)/arch.mk
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I.

# The library runs between a program's instructions. It leaves the vector registers alone, and
# cannot use the stack protector, whose canary lives in the TLS of a thread that may be gone.
CONFINED := -fPIC -fvisibility=hidden -mgeneral-regs-only -fno-stack-protector \
	-U_FORTIFY_SOURCE -fno-tree-loop-distribute-patterns -fasynchronous-unwind-tables \
	-fno-omit-frame-pointer $(ARCH_FLAGS)

# A directory that is named for a processor, or a file that ends in its name, is for that one alone.
FOREIGN_SOURCES := $(foreach arch,$(OTHER_ARCHES),shim/entry/port/$(arch)/% %_$(arch).c)
sources = $(sort $(filter-out $(FOREIGN_SOURCES),$(wildcard $(1))))
objects = $(patsubst %,$(BUILD)/%.o,$(call sources,$(1)))
RUNTIME_SOURCES := $(filter-out runtime/poller/kqueue.c,$(wildcard runtime/*/*.c))
RUNTIME_OBJECTS := $(call objects,$(RUNTIME_SOURCES) arch/*.c arch/$(ARCH)/*.c arch/$(ARCH)/*.S)
SHIM_OBJECTS := $(call objects,shim/*/*.c shim/*/*/*.c shim/*/*/*/*.c)
LIBRARY := $(BUILD)/libweft.so
LIBRARY_LINKING := -Wl,--version-script=shim/entry/port/$(ARCH)/exports.map,-z,initfirst,-z,now,-z,relro,-z,defs,-z,nodelete,-z,noexecstack
CHAOS_LIBRARY := $(BUILD)/chaos/libweft.so

.DELETE_ON_ERROR:
.PHONY: all chaos clean supported-libc
all: $(LIBRARY)

$(LIBRARY): $(RUNTIME_OBJECTS) $(SHIM_OBJECTS) shim/entry/port/$(ARCH)/exports.map
	$(CC) $(CFLAGS) -flto=auto $(CONFINED) $(WARNINGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) $(LIBRARY_LINKING)

$(RUNTIME_OBJECTS) $(SHIM_OBJECTS): $(BUILD)/%.o: % Makefile arch/$(ARCH)/arch.mk | supported-libc
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) $(ARCH_CPPFLAGS) $(CFLAGS) -flto $(CONFINED) $(WARNINGS) -MMD -MP -c -o $@ $<

supported-libc:
	@$(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) -fsyntax-only shim/base/supported.h

chaos:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/chaos CPPFLAGS='$(CPPFLAGS) -DWEFT_CHAOS'

clean:
	rm -rf $(BUILD)

-include $(RUNTIME_OBJECTS:.o=.d) $(SHIM_OBJECTS:.o=.d)
include $(wildcard test/*.mk scripts/*.mk)

endif # one goal
