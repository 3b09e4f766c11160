/* The loader runs a linked library's constructor before a preloaded one's, so before weft's. */
#include "plugins/starter.h"
#include "support/common.h"

CASE(library_constructor_makes_the_first_thread)
{
    CHECK_EQ(gettid(), getpid());
    make_first_thread();
    check_thread_id(starter_finish());
}
