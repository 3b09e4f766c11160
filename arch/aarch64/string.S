/* The compiler calls these on its own. libc's versions would clobber the vector registers. */
#include "arch/aarch64/asm.inc"

BEGIN memcpy
    mov x3, x0
    COPY_BYTES x3, x1, x2
    ret
END memcpy

BEGIN memset
    mov x3, x0
    and x1, x1, #0xff
    mov x4, #0x0101010101010101
    mul x1, x1, x4
    b 2f
1:  stp x1, x1, [x3], #16
2:  subs x2, x2, #16
    b.hs 1b
    adds x2, x2, #16
    b.eq 4f
3:  strb w1, [x3], #1
    subs x2, x2, #1
    b.ne 3b
4:  ret
END memset
