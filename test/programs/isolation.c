/* The program sees none of weft's symbols, and weft uses none of the program's state. */
#include "support/common.h"

#include <dlfcn.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

static atomic_long allocations;

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

CASE(zydis_is_invisible)
{
    make_first_thread();
    CHECK(!dlerror());
    CHECK(!dlsym(RTLD_DEFAULT, "ZydisDecoderInit"));
    CHECK(!dlsym(RTLD_DEFAULT, "ZydisGetVersion"));
    CHECK(!dlsym(RTLD_DEFAULT, "ZycoreGetVersion"));
}

static pthread_barrier_t barrier;

static void block_in_every_way(long index UNUSED)
{
    Channel channel = socket_channel();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    CHECK_EQ(poll(&(struct pollfd){.fd = channel.reader, .events = POLLIN}, 1, 1), 0);
    MUST(fsync(file_open(1)));
    raise(SIGUSR1);
    burn(15 * MS);
    reschedule();
    pthread_barrier_wait(&barrier);
}

CASE(scheduling_never_calls_malloc)
{
    handle(SIGUSR1, do_nothing, 0);
    pthread_barrier_init(&barrier, NULL, SEVERAL + 1);
    Crowd crowd = crowd_start(SEVERAL, block_in_every_way);
    pthread_barrier_wait(&barrier);
    long before = allocations;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    CHECK_EQ(allocations, before);
    crowd_join(crowd);
}
