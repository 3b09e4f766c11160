/* Usage: patterns [NAME]. Prints that pattern's cost, or else every name. */
#include <stdio.h>
#include <string.h>

#include "pattern.h"

const Pattern *shape;

static const Pattern *const families[] = {
    pool_patterns,   pipeline_patterns, lock_patterns,   ring_patterns,  call_patterns,
    disk_patterns,   pipe_patterns,     server_patterns, timer_patterns, wake_patterns,
    signal_patterns, process_patterns,  memory_patterns,
};

int main(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        for (shape = families[i]; shape->name; shape++) {
            if (argc == 1) {
                puts(shape->name);
            } else if (strcmp(argv[1], shape->name) == 0) {
                printf("%.3f\n", shape->run());
                return 0;
            }
        }
    }
    if (argc > 1)
        errx(2, "no such pattern: %s", argv[1]);
    return 0;
}
