/* A program that names no rseq area until it is running. */
#include "plugins/sequence.h"
#include "support/common.h"
#include "support/filter.h"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stddef.h>

static const ptrdiff_t *_Atomic offset;
static __typeof__(sequence_area) *_Atomic plugins_area;

static void require_areas(void)
{
    const unsigned *size = dlsym(RTLD_DEFAULT, "__rseq_size");
    require(size && *size, "rseq");
}

static void look_up(void)
{
    offset = dlsym(RTLD_NEXT, "__rseq_offset");
}

static void load_plugin(void)
{
    void *plugin = dlopen("libsequence.so", RTLD_LAZY);
    CHECK(plugin);
    plugins_area = dlsym(plugin, "sequence_area");
}

static void check_area(long index UNUSED)
{
    for (int round = 0; round < 3; round++) {
        volatile struct rseq *area =
            offset ? (void *)((char *)__builtin_thread_pointer() + *offset) : plugins_area();
        CHECK(area && (int)area->cpu_id >= 0);
        reschedule();
    }
}

static Channel go;

static void check_once_found(long index)
{
    if (index % 2)
        receive_byte(go.reader);
    while (!offset && !plugins_area)
        if (index % 4)
            make_first_thread();
    check_area(index);
    thread_run(check_area, index);
}

static void find_beside_threads(void (*find)(void))
{
    require_areas();
    go = pipe_channel();
    Crowd crowd = crowd_start(SEVERAL, check_once_found);
    settle();
    find();
    check_area(0);
    for (int i = 0; i < SEVERAL / 2; i++)
        send_byte(go.writer, 'x');
    crowd_join(crowd);
}

CASE(looked_up_beside_threads)
{
    find_beside_threads(look_up);
}

CASE(imported_by_a_library_loaded_beside_threads)
{
    find_beside_threads(load_plugin);
}

CASE(looked_up_before_the_first_thread)
{
    require_areas();
    look_up();
    crowd_run(SEVERAL, check_area);
    check_area(0);
}

static atomic_bool is_filtered;

static void forbid_rseq_and_wait(long unused UNUSED)
{
    filter_install((Rule){.number = SYS_rseq, .verdict = SECCOMP_RET_KILL_PROCESS}, 0);
    is_filtered = true;
    AWAIT(offset);
}

CASE(look_up_spares_a_thread_whose_filter_forbids_rseq)
{
    require_areas();
    pthread_t thread = thread_start(forbid_rseq_and_wait, 0);
    AWAIT(is_filtered);
    look_up();
    thread_join(thread);
}

static void look_up_and_check(long index)
{
    look_up();
    check_area(index);
}

static void fork_and_look_up(long index)
{
    child_join(child_start(look_up_and_check, index));
}

CASE(looked_up_in_a_forked_child)
{
    require_areas();
    thread_run(fork_and_look_up, 0);
}

static __thread struct rseq own_area;

static long register_own_area(int flags)
{
    return syscall(SYS_rseq, &own_area, sizeof own_area, flags, 0);
}

static void try_second_area(long index UNUSED)
{
    CHECK_ERRNO(register_own_area(0), EINVAL);
}

CASE(second_area_is_refused)
{
    require_areas();
    crowd_run(SEVERAL, try_second_area);
    try_second_area(0);
}

static void use_own_area(long index)
{
    require(register_own_area(0) == 0, "rseq");
    for (int round = 0; round < 10; round++) {
        reschedule();
        CHECK_GE((int)((volatile struct rseq *)&own_area)->cpu_id, 0);
        CHECK_ERRNO(register_own_area(0), EBUSY);
    }
    if (index % 2) {
        MUST(register_own_area(RSEQ_FLAG_UNREGISTER));
        reschedule();
        CHECK_EQ((int)((volatile struct rseq *)&own_area)->cpu_id, RSEQ_CPU_ID_UNINITIALIZED);
    }
}

SCENARIO(use_own_areas)
{
    crowd_run(SEVERAL, use_own_area);
}

CASE(threads_register_areas_of_their_own)
{
    setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", true);
    scenario_exec("use_own_areas");
}
