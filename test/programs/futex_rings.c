/* io_uring's futex operations, against threads that use the same private word. */
#include "support/common.h"

#include <linux/futex.h>
#include <linux/io_uring.h>

enum { OP_WAIT = 51, OP_WAKE, PRIVATE_32 = 2 | FUTEX_PRIVATE_FLAG };
enum { SETUP_WIDE = 1 << 10, SETUP_NO_ARRAY = 1 << 16, REGISTER_RING = 20, ENTER_REGISTERED = 16 };
enum { ENTRIES = 8 };

static struct io_uring_params layout;
static int ring;
static unsigned enter_flags;
static char *queues, *entries;
static atomic_int word;

static atomic_uint *field(unsigned offset)
{
    return (atomic_uint *)(queues + offset);
}

static void open_ring(unsigned flags)
{
    int rights = PROT_READ | PROT_WRITE;
    layout = (struct io_uring_params){.flags = flags};
    ring = (int)syscall(SYS_io_uring_setup, ENTRIES, &layout);
    require(ring >= 0, "io_uring, with the flags of this case");
    queues = MUST(mmap(NULL, PAGE, rights, MAP_SHARED, ring, IORING_OFF_SQ_RING));
    entries = MUST(mmap(NULL, PAGE, rights, MAP_SHARED, ring, IORING_OFF_SQES));
}

/* Where there is an array, it takes the entries backwards. */
static void submit(int operation, long value)
{
    unsigned slot = *field(layout.sq_off.tail) % ENTRIES, index = slot;
    if (!(layout.flags & SETUP_NO_ARRAY))
        field(layout.sq_off.array)[slot] = index = ENTRIES - 1 - slot;
    struct io_uring_sqe *entry =
        (struct io_uring_sqe *)entries + (layout.flags & SETUP_WIDE ? 2 * index : index);
    *entry = (struct io_uring_sqe){.opcode = operation};
    if (operation != IORING_OP_NOP) {
        entry->fd = PRIVATE_32;
        entry->addr = (uintptr_t)&word;
        entry->addr2 = value;
        entry->addr3 = FUTEX_BITSET_MATCH_ANY;
    }
    ++*field(layout.sq_off.tail);
    MUST(syscall(SYS_io_uring_enter, ring, 1, 0, enter_flags | IORING_ENTER_SQ_WAKEUP, NULL, 0));
}

static int complete(void)
{
    atomic_uint *head = field(layout.cq_off.head);
    while (*head == *field(layout.cq_off.tail))
        MUST(syscall(SYS_io_uring_enter, ring, 0, 1, enter_flags | IORING_ENTER_GETEVENTS, 0, 0));
    struct io_uring_cqe *all = (void *)(queues + layout.cq_off.cqes);
    int result = all[*head % layout.cq_entries].res;
    ++*head;
    require(result != -EINVAL, "futex operations in io_uring");
    return result;
}

static void wait_for_word(long index UNUSED)
{
    while (!word)
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void set_word(long index UNUSED)
{
    word = 1;
    MUST(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX));
}

static void go_round(void)
{
    for (int i = 0; i < ENTRIES + 3; i++) {
        submit(IORING_OP_NOP, 0);
        CHECK_EQ(complete(), 0);
    }
}

static void ring_wakes_thread(void)
{
    word = 0;
    pthread_t waiter = thread_start(wait_for_word, 0);
    settle();
    word = 1;
    submit(OP_WAKE, 1);
    CHECK_GE(complete(), 0);
    thread_join(waiter);
}

/* Other operations must leave waits parked, and the first on a futex must be noticed. */
static void check_parking_and_waking(void)
{
    go_round();
    Crowd crowd = crowd_start(MANY, wait_for_word);
    settle();
    check_few_kernel_threads();
    set_word(0);
    crowd_join(crowd);
    ring_wakes_thread();
}

CASE(ring_wakes_a_thread)
{
    make_first_thread();
    open_ring(0);
    check_parking_and_waking();
}

CASE(ring_may_have_wide_entries_and_no_array)
{
    make_first_thread();
    open_ring(SETUP_WIDE | SETUP_NO_ARRAY);
    check_parking_and_waking();
}

CASE(ring_may_be_older_than_the_first_thread)
{
    open_ring(0);
    make_first_thread();
    check_parking_and_waking();
}

CASE(ring_may_take_the_number_of_another)
{
    make_first_thread();
    open_ring(0);
    go_round();
    int number = ring;
    open_ring(0);
    ring = MUST(dup2(ring, number));
    check_parking_and_waking();
}

CASE(ring_may_be_registered_and_closed)
{
    make_first_thread();
    open_ring(0);
    struct io_uring_rsrc_update update = {.offset = -1, .data = ring};
    require(syscall(SYS_io_uring_register, ring, REGISTER_RING, &update, 1) == 1,
            "registered rings");
    MUST(close(ring));
    ring = (int)update.offset;
    enter_flags = ENTER_REGISTERED;
    check_parking_and_waking();
}

CASE(ring_may_be_polled_by_the_kernel)
{
    make_first_thread();
    open_ring(IORING_SETUP_SQPOLL);
    ring_wakes_thread();
}

CASE(thread_wakes_a_ring)
{
    make_first_thread();
    open_ring(0);
    submit(OP_WAIT, 0);
    thread_run(set_word, 0);
    CHECK_EQ(complete(), 0);
}

CASE(first_thread_wakes_a_ring_that_waits_already)
{
    open_ring(0);
    submit(OP_WAIT, 0);
    go_round();
    thread_run(set_word, 0);
    CHECK_EQ(complete(), 0);
}
