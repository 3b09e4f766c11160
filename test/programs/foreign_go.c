/* A C program that links a Go library. test/preload/foreign.c runs it. */
#include "support/common.h"

long gopher_sum(long count);
int gopher_survives_fault(void);

static void call_go(long index)
{
    for (long count = 100 + index; count < 110 + index; count++)
        CHECK_EQ(gopher_sum(count), count * (count + 1) / 2);
    CHECK(gopher_survives_fault());
}

SCENARIO(threads_call_go)
{
    Crowd crowd = crowd_start(SEVERAL, call_go);
    call_go(0);
    crowd_join(crowd);
}
