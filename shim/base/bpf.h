/* Runs seccomp filters as the kernel does. Callable anywhere. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "runtime/sys.h"

/* `code` must be a program that the kernel has accepted. Raises `*furthest` to the highest offset
 * in `data` that it loads. */
uint32_t bpf_run(const struct sock_filter *code, const struct seccomp_data *data,
                 uint32_t *furthest);
