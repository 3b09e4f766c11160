# Landing pads, but no signed return addresses: the program may change its keys during a call.
ARCH_FLAGS := -mbranch-protection=bti
