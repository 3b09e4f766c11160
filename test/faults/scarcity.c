/* The workload under real limits. They begin before the first thread or, with FAULT_LATE=1, after
 * it. FAULT_SLACK says how much a limit leaves. */
#include "test/programs/support/common.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "faults.h"

static void *return_at_once(void *argument)
{
    return argument;
}

static void begin(void)
{
    pthread_t thread;
    workload_prepare();
    if (number_from_environment("FAULT_LATE")) {
        CHECK_EQ(pthread_create(&thread, NULL, return_at_once, NULL), 0);
        thread_join(thread);
    }
}

static void limit(int resource, long used, long unit)
{
    struct rlimit bounds;
    MUST(getrlimit(resource, &bounds));
    bounds.rlim_cur = used + number_from_environment("FAULT_SLACK") * unit;
    MUST(setrlimit(resource, &bounds));
}

/* The limit counts all of the user's threads, and only a fork can tell how many there are. */
static long threads_of_user(void)
{
    struct rlimit original;
    MUST(getrlimit(RLIMIT_NPROC, &original));
    for (struct rlimit bounds = {1, original.rlim_max};; bounds.rlim_cur++) {
        MUST(setrlimit(RLIMIT_NPROC, &bounds));
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        if (child > 0) {
            CHECK_EQ(waitpid(child, NULL, 0), child);
            MUST(setrlimit(RLIMIT_NPROC, &original));
            return (long)bounds.rlim_cur - 1;
        }
        CHECK_EQ(errno, EAGAIN);
    }
}

SCENARIO(few_processes)
{
    drop_root(); /* which the limit does not bind */
    long others = threads_of_user() - 1;
    begin();
    limit(RLIMIT_NPROC, others + count_kernel_threads(), 1);
    workload_run();
}

SCENARIO(few_descriptors)
{
    begin();
    int lowest_free = MUST(dup(STDERR_FILENO));
    MUST(close(lowest_free));
    limit(RLIMIT_NOFILE, lowest_free, 1);
    workload_run();
}

SCENARIO(little_address_space)
{
    begin();
    limit(RLIMIT_AS, own_status("VmSize") * KIB, 256 * KIB);
    workload_run();
}

SCENARIO(empty_root)
{
    char directory[] = "/tmp/weft-root-XXXXXX";
    if (getuid())
        MUST(unshare(CLONE_NEWUSER));
    begin();
    CHECK(mkdtemp(directory));
    MUST(chdir(directory));
    MUST(rmdir(directory));
    MUST(chroot("."));
    workload_run();
}

/* Unlike a policy that came with the exec, this one finds libc already changed. */
SCENARIO(writable_code_denied)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    begin();
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0)) {
        CHECK_EQ(errno, EINVAL);
        dprintf(STDOUT_FILENO, "skipped PR_SET_MDWE, which this kernel lacks\n");
    }
    workload_run();
}
