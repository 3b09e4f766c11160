# `make install` and `make uninstall` honour PREFIX and DESTDIR. `make deb` builds a package.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^VERSION = "\(.*\)"/\1/p' scripts/weft_command/__init__.py)
ALONE_LIBRARY := $(BUILD)/libweft-alone.so

# The command finds the libraries from where it is itself, so these are not settings.
ROOT = $(DESTDIR)$(PREFIX)
GDB_HOOK = $(ROOT)/share/gdb/auto-load$(abspath $(PREFIX))/lib/libweft.so-gdb.py

.PHONY: install uninstall deb
all: $(ALONE_LIBRARY)

$(ALONE_LIBRARY): scripts/alone.c | supported-libc
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) $(LDFLAGS) -fPIC -shared -o $@ $<

# The libraries are not stripped: gdb and perf need their symbols.
install: $(LIBRARY) $(ALONE_LIBRARY)
	install -D -m 644 -t '$(ROOT)/lib' $^
	install -D -m 755 -t '$(ROOT)/share/weft' scripts/weft
	install -D -m 644 -t '$(ROOT)/share/weft' scripts/weft-gdb.py
	install -D -m 644 -t '$(ROOT)/share/weft/weft_command' scripts/weft_command/*.py scripts/weft_command/*.html
	install -D -m 644 -t '$(ROOT)/share/man/man1' docs/weft.1
	install -D -m 644 -t '$(ROOT)/share/doc/weft' $(wildcard *.md)
	install -D -m 644 -t '$(ROOT)/share/doc/weft/docs' $(wildcard docs/*.md docs/*.svg)
	umask 022 && mkdir -p '$(ROOT)/bin' "$$(dirname '$(GDB_HOOK)')"
	ln -sfr '$(ROOT)/share/weft/weft' '$(ROOT)/bin/weft'
	ln -sfr '$(ROOT)/share/weft/weft-gdb.py' '$(GDB_HOOK)'

uninstall:
	rm -f '$(ROOT)/bin/weft' '$(ROOT)/lib/libweft.so' '$(ROOT)/lib/libweft-alone.so' \
		'$(ROOT)/share/man/man1/weft.1' '$(GDB_HOOK)'
	rm -rf '$(ROOT)/share/weft' '$(ROOT)/share/doc/weft'

deb:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev dpkg-dev
	rm -rf $(BUILD)/deb
	@$(MAKE) $(BUILD_IN_PARALLEL) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/weft
	CC='$(CC)' BUILT_IN='$(ARCH_BUILT_IN)' scripts/package/deb $(VERSION) $(BUILD)/deb $(BUILD)
