/* Zydis, as the build machine's shared library. Here it is only data: image.c makes it run. */
#include "arch/x86_64/asm.inc"

    .section .rodata
    .balign 4096
LABEL zydis_begin
    .incbin ZYDIS_FILE
    .skip 4 * 4096 /* Each segment may lie a page further on in memory than in the file. */
    .balign 4096
LABEL zydis_end
