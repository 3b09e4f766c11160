#include "scratch.h"

#include "shim/base/topology.h"

SUITE(topology, .init = scratch_enter, .fini = scratch_remove);

Test(topology, processors_that_share_a_cache_are_alike)
{
    put("online", "0-5,8\n");
    put("cpu0/cache/index3/shared_cpu_list", "0-1,4-5\n");
    put("cpu2/cache/index3/shared_cpu_list", "2,8\n");
    put("cpu3/cache/index3/shared_cpu_list", "3\n");
    cr_assert(topology_read("."));
    cr_assert_eq(topology_cache_of(1), topology_cache_of(0));
    cr_assert_eq(topology_cache_of(5), topology_cache_of(0));
    cr_assert_eq(topology_cache_of(8), topology_cache_of(2));
    cr_assert_neq(topology_cache_of(2), topology_cache_of(0));
    cr_assert_neq(topology_cache_of(3), topology_cache_of(2));
}

Test(topology, one_cache_is_not_several)
{
    put("online", "0-63\n");
    put("cpu0/cache/index3/shared_cpu_list", "0-63\n");
    cr_assert_not(topology_read("."));
}

Test(topology, missing_or_huge_lists_are_harmless)
{
    put("online", "0-2,4000-99999999999999999999999\n");
    put("cpu2/cache/index3/shared_cpu_list", "2-70000\n");
    topology_read(".");
    cr_assert_eq(topology_cache_of(0), topology_cache_of(1));
    cr_assert_eq(topology_cache_of(0), topology_cache_of(70000));
    cr_assert_neq(topology_cache_of(0), topology_cache_of(2));
}
