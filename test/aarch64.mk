# `make test-aarch64` cross-builds both suites and runs them in an emulated machine. ONLY picks
# tests, and MACHINES='bookworm trixie' picks the releases of Debian that it boots.
MACHINES ?= trixie
# Emulation is slow. Runs without weft check only the tests, and aarch64 has no monopoly to check.
AARCH64_FILTER := --filter '$(or $(ONLY),!(*_native|lone_runner/*))'
AARCH64 := $(abspath $(BUILD))/aarch64
AARCH64_KERNEL_bookworm := linux-image-arm64
AARCH64_KERNEL_trixie := linux-image-arm64-16k
AARCH64_PACKAGES := busybox libc6 libstdc++6 libgomp1 libasan8 libtsan2 \
	libffi-dev zlib1g-dev libsqlite3-0 libjemalloc2 libtcmalloc-minimal4 jq binutils
AARCH64_TOOLS := gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross golang-go \
	qemu-system-arm cpio debian-archive-keyring
AARCH64_GOALS := $(MACHINES:%=test-aarch64-%)

.PHONY: test-aarch64 $(AARCH64_GOALS)
test-aarch64:
	@scripts/need $(AARCH64_TOOLS)
	@for goal in $(AARCH64_GOALS); do $(MAKE) --no-print-directory $$goal || exit; done

$(AARCH64)/%.kernel:
	@test/aarch64/fetch $(AARCH64)/$* $* $(AARCH64_KERNEL_$*) $(AARCH64_PACKAGES)

# The compiler has a glibc of its own, and takes the other libraries from the machine.
$(AARCH64_GOALS): CROSS = aarch64-linux-gnu-$(1) --sysroot=$(AARCH64)/$*
$(AARCH64_GOALS): test-aarch64-%: $(AARCH64)/%.kernel
	@GOARCH=arm64 CGO_ENABLED=1 $(MAKE) $(BUILD_IN_PARALLEL) test-binaries \
		BUILD=$(AARCH64)/$*.build CC='$(call CROSS,gcc)' CXX='$(call CROSS,g++)' \
		RUNNER=plain LDFLAGS=-Wl,--allow-shlib-undefined
	@test/aarch64/boot $(AARCH64)/$* $(AARCH64)/$*.build \
		"test/unit-tests $(AARCH64_FILTER) && test/preload-tests $(AARCH64_FILTER)"
