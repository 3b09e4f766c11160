# Goals that run programs with and without weft. ARGS holds options for the tool behind a goal;
# ARGS=--help lists them.
CONNS ?= 1000
DURATION ?= 10
COMPAT := python3 -m scripts.compat --lib $(LIBRARY)
BENCH := python3 -m scripts.bench

.PHONY: demo compat compat-quick bench bench-patterns bench-scaling bench-programs

# A prerequisite would be compiled before its compiler is installed, hence the second make.
define library_and
@scripts/need gcc libc6-dev libzydis-dev libffi-dev $(1)
+@$(MAKE) --no-print-directory -s $(LIBRARY)
endef

demo:
	$(call library_and,sysbench)
	@scripts/demo $(LIBRARY)

compat:
	$(call library_and,python3)
	@$(COMPAT) $(ARGS)

compat-quick:
	$(call library_and,python3)
	@$(COMPAT) --quick $(ARGS)

bench:
	$(call library_and,python3)
	@$(BENCH) workloads --lib $(LIBRARY) --build $(BUILD)/bench $(ARGS)

bench-patterns:
	$(call library_and,python3)
	@$(BENCH) patterns --lib $(LIBRARY) --build $(BUILD)/bench $(ARGS)

bench-scaling:
	$(call library_and,python3)
	@$(BENCH) scaling --lib $(LIBRARY) --build $(BUILD)/bench --svg $(BUILD)/scaling.svg \
		--cores-svg $(BUILD)/cores.svg $(ARGS)

bench-programs:
	$(call library_and,python3)
	@$(BENCH) programs --lib $(LIBRARY) --conns $(CONNS) --duration $(DURATION) $(ARGS)
