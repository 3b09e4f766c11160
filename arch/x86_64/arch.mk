ARCH_FLAGS := -fcf-protection=none -mstringop-strategy=unrolled_loop

# The library carries a copy of Zydis. Its package may be installed only later, by the goal in hand.
ZYDIS_FILE = $(shell $(CC) -print-file-name=libZydis.so)
ZYDIS_DEFINE = -DZYDIS_FILE='"$(ZYDIS_FILE)"'
ARCH_BUILT_IN := libzydis-dev
$(BUILD)/arch/x86_64/zydis.S.o: ARCH_CPPFLAGS = $(ZYDIS_DEFINE)
