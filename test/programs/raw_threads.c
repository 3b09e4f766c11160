/* Threads that are made without libc. */
#include "support/common.h"

CASE(child_has_its_parents_vector_registers)
{
    static _Alignas(16) char stack[LARGEST_PAGE];
    static volatile long copy = -1;
    make_first_thread();
    copy_through_raw_thread(stack + sizeof stack, 0x123456789, &copy);
    AWAIT(copy != -1);
    CHECK_EQ(copy, 0x123456789);
}
