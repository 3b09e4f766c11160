/* Waits that hold a kernel thread must not hold a P. More threads block here than there are Ps. */
#include "support/common.h"

#include <linux/userfaultfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sem.h>

static Body *blocker;
static atomic_int arrived, returned;
static int object;

static void arrive_and_block(long index)
{
    arrived++;
    blocker(index);
    returned++;
}

static Crowd block_several(Body *body)
{
    blocker = body;
    arrived = returned = 0;
    Crowd crowd = crowd_start(SEVERAL, arrive_and_block);
    AWAIT(arrived == SEVERAL);
    settle();
    make_first_thread();
    CHECK_EQ(returned, 0);
    return crowd;
}

static void open_fifo(long index UNUSED)
{
    MUST(reopen(object, O_RDONLY));
}

static void block_in_open_and_release(void)
{
    object = fifo_create();
    Crowd crowd = block_several(open_fifo);
    MUST(reopen(object, O_WRONLY));
    crowd_join(crowd);
}

CASE(open_of_a_fifo_stops_nobody)
{
    block_in_open_and_release();
}

CASE(kernel_threads_are_reused)
{
    for (int round = 0; round < 20; round++)
        block_in_open_and_release();
    CHECK_LT(count_kernel_threads(), 5 * SEVERAL);
}

static void take_flock(long index UNUSED)
{
    int fd = MUST(reopen(object, O_RDWR));
    MUST(flock(fd, LOCK_EX));
    close(fd);
}

CASE(flock_stops_nobody)
{
    object = file_open(0);
    MUST(flock(object, LOCK_EX));
    Crowd crowd = block_several(take_flock);
    MUST(flock(object, LOCK_UN));
    crowd_join(crowd);
}

static void take_record_lock(long index UNUSED)
{
    int fd = MUST(reopen(object, O_RDWR));
    MUST(fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    close(fd);
}

CASE(record_lock_stops_nobody)
{
    object = file_open(1);
    MUST(fcntl(object, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}));
    Crowd crowd = block_several(take_record_lock);
    MUST(fcntl(object, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}));
    crowd_join(crowd);
}

static void take_byte(long fd)
{
    receive_byte((int)fd);
}

static void wait_for_a_child(long index UNUSED)
{
    child_join(child_start(take_byte, object));
}

CASE(waitpid_stops_nobody)
{
    Channel release = pipe_channel();
    object = release.reader;
    Crowd crowd = block_several(wait_for_a_child);
    for (int i = 0; i < SEVERAL; i++)
        send_byte(release.writer, 'x');
    crowd_join(crowd);
}

static void take_system_v_semaphore(long index UNUSED)
{
    MUST(semop(object, &(struct sembuf){.sem_op = -1}, 1));
}

CASE(semop_stops_nobody)
{
    object = MUST(semget(IPC_PRIVATE, 1, 0600));
    Crowd crowd = block_several(take_system_v_semaphore);
    MUST(semop(object, &(struct sembuf){.sem_op = SEVERAL}, 1));
    crowd_join(crowd);
    MUST(semctl(object, 0, IPC_RMID));
}

static volatile char *absent_page;

static void touch_absent_page(long index UNUSED)
{
    CHECK_EQ(*absent_page, 0);
}

CASE(page_fault_stops_nobody)
{
    int faults = (int)MUST(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY));
    absent_page = MUST(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    struct uffdio_range range = {(uintptr_t)absent_page, PAGE};
    struct uffdio_register missing = {.range = range, .mode = UFFDIO_REGISTER_MODE_MISSING};
    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    MUST(ioctl(faults, UFFDIO_REGISTER, &missing));

    Crowd crowd = block_several(touch_absent_page);
    MUST(ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = range}));
    crowd_join(crowd);
}
