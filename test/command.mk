# `make test-command` installs weft under BUILD, and tests the command, the gdb script and the
# package there. ONLY=WORD picks tests by name.
COMMAND_BUILD := $(abspath $(BUILD))/test/command

.PHONY: test-command
test-command:
	@scripts/need gcc libc6-dev libzydis-dev libffi-dev python3 gdb linux-perf dpkg-dev man-db \
		python3-jinja2 python3-pygal libdevel-nytprof-perl python3-prometheus-client
	@$(MAKE) $(BUILD_IN_PARALLEL) $(addprefix $(COMMAND_BUILD)/,subject subject-static) \
		install PREFIX=$(COMMAND_BUILD)/prefix DESTDIR=
	BUILD=$(BUILD) python3 -B -m unittest discover -v -s test/command -t test $(if $(ONLY),-k '$(ONLY)')

$(COMMAND_BUILD)/subject $(COMMAND_BUILD)/subject-static: test/command/subject.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O1 -g -fno-omit-frame-pointer $(WARNINGS) $(if $(filter %-static,$@),-static) \
		-pthread -o $@ $<
