ARCH_FLAGS := -fcf-protection=none -mstringop-strategy=unrolled_loop
ARCH_DLOPENED := -lZydis
