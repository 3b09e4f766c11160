# `make test-distros` runs `make test` in each Debian release, with that release's own glibc,
# compiler and libraries. It needs root. DISTROS=trixie picks releases, and ONLY picks tests.
DISTROS ?= bookworm trixie sid

# One after another, since the tests of one release already use every processor.
.PHONY: test-distros
test-distros: test-unfit-libcs
	@scripts/need debootstrap debian-archive-keyring util-linux mount
	@failed=; for release in $(DISTROS); do \
		echo "== $$release"; \
		test/distros/enter $(BUILD)/distros/$$release $$release \
			make test BUILD=/build ONLY='$(ONLY)' || failed="$$failed $$release"; \
	done; \
	[ -z "$$failed" ] || { echo "distros: failed:$$failed" >&2; exit 1; }

.PHONY: test-unfit-libcs
test-unfit-libcs:
	@scripts/need gcc libc6-dev musl-tools
	@test/distros/unfit-libcs $(BUILD)/distros/unfit
