/* Usage: workloads NAME SIZE. Prints one cost. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

long size;

static const struct {
    const char *name;
    double (*run)(void);
} workloads[] = {
    {"handoff", bench_handoff},
    {"ring", bench_ring},
    {"queue", bench_queue},
    {"mutex", bench_mutex},
    {"spawn", bench_spawn},
    {"sleep", bench_sleep},
    {"parked", bench_parked},
    {"startup", bench_startup},
    {"activation", bench_activation},
    {"compute", bench_compute},
    {"phases", bench_phases},
    {"latency", bench_latency},
    {"file", bench_file},
    {"echo", bench_echo},
    {"echo-epoll", bench_echo_epoll},
    {"echo-client", bench_echo_client},
    {"scale-spawn", bench_scale_spawn},
    {"scale-wake", bench_scale_wake},
    {"scale-timer", bench_scale_timer},
};

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "nothing") == 0) /* the process that `startup` times */
        return 0;
    size = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; size > 0 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) == 0) {
            printf("%.3f\n", workloads[i].run());
            return 0;
        }
    }
    errx(2, "usage: workloads NAME SIZE");
}
