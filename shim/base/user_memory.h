/* The program's memory, which may be bad. Each returns 0 or -EFAULT. Callable on any M. */
#pragma once

#include "arch/arch.h"

#define COPY_IN(object, address) arch_copy(&(object), (const void *)(address), sizeof(object))
#define COPY_OUT(address, object) arch_copy((void *)(address), &(object), sizeof(object))
