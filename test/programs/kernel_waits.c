/* Waits that only the kernel can serve: they overlap, and leave no kernel thread behind. */
#include "support/common.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

enum { FAULTERS = 3 * SEVERAL };
static volatile char *pages;

static void touch_page(long index)
{
    CHECK_EQ(pages[index * PAGE], 0);
}

/* Serves none until it has heard of all. */
static void serve_faults(long fd)
{
    bool is_heard[FAULTERS] = {0};
    for (long heard = 0; heard < FAULTERS;) {
        struct uffd_msg fault;
        await_events((int)fd, POLLIN);
        if (read((int)fd, &fault, sizeof fault) < 0)
            continue;
        long index = (long)(fault.arg.pagefault.address - (uintptr_t)pages) / PAGE;
        heard += !is_heard[index];
        is_heard[index] = true;
    }
    struct uffdio_zeropage fill = {.range = {(uintptr_t)pages, FAULTERS * PAGE}};
    MUST(ioctl((int)fd, UFFDIO_ZEROPAGE, &fill));
}

static int map_absent_pages(void)
{
    int fd = (int)syscall(SYS_userfaultfd, O_NONBLOCK | UFFD_USER_MODE_ONLY);
    require(fd >= 0, "userfaultfd");
    pages = MUST(mmap(NULL, FAULTERS * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    struct uffdio_register missing = {.range = {(uintptr_t)pages, FAULTERS * PAGE},
                                      .mode = UFFDIO_REGISTER_MODE_MISSING};
    MUST(ioctl(fd, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    MUST(ioctl(fd, UFFDIO_REGISTER, &missing));
    return fd;
}

CASE(page_faults_wait_together_for_a_thread)
{
    pthread_t server = thread_start(serve_faults, map_absent_pages());
    crowd_run(FAULTERS, touch_page);
    thread_join(server);
}

CASE(page_faults_wait_together_for_a_process)
{
    pid_t server = child_start(serve_faults, map_absent_pages());
    crowd_run(FAULTERS, touch_page);
    child_join(server);
}

static sem_t *shared, released;
static atomic_long arrived;

static void wait_in_the_kernel_and_then_park(long index UNUSED)
{
    arrived++;
    MUST(sem_wait(shared));
    MUST(sem_wait(&released));
}

WEFT_CASE(kernel_threads_end_after_a_burst)
{
    sem_init(shared = shared_memory(sizeof *shared), true, 0);
    sem_init(&released, false, 0);
    crowd_start(MANY, wait_in_the_kernel_and_then_park);
    AWAIT(arrived == MANY && count_kernel_threads() >= MANY);
    for (long i = 0; i < MANY; i++)
        sem_post(shared);
    AWAIT(count_kernel_threads() < MANY / 8);
}
