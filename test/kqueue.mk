# `make test-kqueue` runs the poller's suite on the kqueue back end.
# `make kqueue-headers` compiles the same files for FreeBSD and macOS.
KQUEUE_SOURCES := runtime/poller/kqueue.c runtime/system/own_fd.c test/unit/poller.c test/kqueue/posix.c

.PHONY: test-kqueue kqueue-headers
test-kqueue:
	@CC='$(CC)' C_FLAGS='$(LANGUAGE) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) $(LDFLAGS)' ONLY='$(ONLY)' \
		test/kqueue/run $(BUILD)/kqueue $(KQUEUE_SOURCES)

kqueue-headers:
	@C_FLAGS='$(LANGUAGE) $(WARNINGS)' test/kqueue/headers $(BUILD)/kqueue $(KQUEUE_SOURCES)
