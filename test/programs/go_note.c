/* Carries the note that Go's linker puts in every binary. */
#include "support/common.h"

#include <elf.h>

__attribute__((used, section(".note.go.buildid"), aligned(4))) static const struct {
    Elf64_Nhdr header;
    char name[4], build_id[8];
} note = {{.n_namesz = 4, .n_descsz = 8, .n_type = 4}, "Go", "a/b/c/d"};

SCENARIO(use_threads)
{
    crowd_run(SEVERAL, nap);
}
