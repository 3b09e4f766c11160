#include "unit.h"

#include "arch/arch.h"
#include "runtime/own_fd.h"

SUITE(own_fd);

static OwnFd own;
static int hurries;

static void drop_at_the_third_hurry(void)
{
    cr_assert_eq(own_fd_take(&own), 8);
    own_fd_drop(&own, 8);
    if (++hurries == 3)
        own_fd_drop(&own, 7);
}

Test(own_fd, starts_closed)
{
    cr_assert_eq(own_fd_peek(&own), -1);
    own_fd_init(&own, 0);
    cr_assert_eq(own_fd_peek(&own), 0);
}

Test(own_fd, unused_number_moves_at_once)
{
    own_fd_init(&own, 7);
    own_fd_drop(&own, own_fd_take(&own));
    own_fd_move(&own, 8, drop_at_the_third_hurry);
    cr_assert_eq(hurries, 0);
    cr_assert_eq(own_fd_peek(&own), 8);
}

Test(own_fd, move_waits_for_users_of_the_old_number)
{
    own_fd_init(&own, 7);
    cr_assert_eq(own_fd_take(&own), 7);
    own_fd_move(&own, 8, drop_at_the_third_hurry);
    cr_assert_eq(hurries, 3);
}

static atomic_int lowest_open, uses;
static atomic_bool done;

static void *use_until_done(void *argument)
{
    for (; !done; uses++) {
        int fd = own_fd_take(&own);
        arch_relax();
        REQUIRE(fd >= lowest_open);
        own_fd_drop(&own, fd);
    }
    return argument;
}

Test(own_fd, nobody_holds_a_number_once_it_has_moved)
{
    own_fd_init(&own, 0);
    pthread_t user = thread_start(use_until_done, NULL);
    for (int fd = 1; fd < 200 || uses < 100000; fd++) {
        own_fd_move(&own, fd, arch_relax);
        lowest_open = fd;
    }
    done = true;
    thread_join(user);
}
