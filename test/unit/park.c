#include "unit.h"

#include <linux/rseq.h>

#include "runtime/parts/g.h"

SUITE(park);

Test(park, wake_from_a_handler_leaves_the_holders_sequence_alone)
{
    static G g;
    static struct rseq holder;
    monopoly.state = (uintptr_t)&holder;
    g_wake_from_handler(&g);
    cr_assert_neq(g.park, 0);
    cr_assert_eq(holder.rseq_cs, 0);
}
