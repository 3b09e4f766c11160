# `make lint` runs every linter. LINTERS='format tidy' picks some; scripts/lint lists them.
.PHONY: lint
lint: $(CASE_LIST)
	@BUILD='$(BUILD)' C_FLAGS='$(LANGUAGE)' CXX_FLAGS='$(CXX_LANGUAGE)' scripts/lint $(LINTERS)
