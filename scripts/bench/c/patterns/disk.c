/* Calls that block in the kernel, where no poller can stand in for them. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pattern.h"

enum { BLOCK = 4096, BLOCKS = 4096 };

static int file;

/* Not in /tmp, which is often memory. */
static int open_scratch(int flags)
{
    int fd = open("/var/tmp", O_TMPFILE | O_RDWR | flags, 0600);
    CHECK(fd >= 0);
    return fd;
}

static void append_and_sync(long me UNUSED)
{
    static const char block[BLOCK];
    static __thread int own = -1;
    if (own < 0)
        own = open_scratch(0);
    CHECK(write(own, block, BLOCK) == BLOCK && fdatasync(own) == 0);
}

static void read_block(long me)
{
    static __thread long reads;
    _Alignas(BLOCK) char block[BLOCK];
    long scattered = (me * 977 + reads++ * 131) % BLOCKS;
    CHECK(pread(file, block, BLOCK, scattered * BLOCK) == BLOCK);
}

static double uncached(void)
{
    static _Alignas(BLOCK) char contents[BLOCKS * BLOCK];
    memset(contents, 1, sizeof contents);
    file = open_scratch(O_DIRECT);
    CHECK(write(file, contents, sizeof contents) == sizeof contents);
    return repeat_body();
}

const Pattern disk_patterns[] = {
    {"sync_writes", repeat_body, append_and_sync, .threads = 32, .rounds = 60},
    {"sync_writes_of_2", repeat_body, append_and_sync, .threads = 2, .rounds = 200},
    {"direct_reads", uncached, read_block, .threads = 64, .rounds = 400},
    {"direct_reads_of_4", uncached, read_block, .threads = 4, .rounds = 2000},
    {0},
};
