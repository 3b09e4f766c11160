/* The program sees none of weft's symbols, and weft uses none of the program's state. */
#include "support/common.h"

#include <dlfcn.h>
#include <link.h>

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

static void *return_at_once(void *result)
{
    return result;
}

static long count_allocations_for_thread(size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    long before = allocations;
    CHECK_EQ(pthread_create(&thread, &attributes, return_at_once, NULL), 0);
    thread_join(thread);
    return allocations - before;
}

/* The second stack is the larger, so that glibc reuses nothing of the first thread's. */
CASE(first_thread_allocates_no_more_than_the_next)
{
    long first = count_allocations_for_thread(MIB);
    CHECK_EQ(first, count_allocations_for_thread(2 * MIB));
}

static int read_loads(struct dl_phdr_info *object, size_t size UNUSED, void *loads)
{
    *(unsigned long long *)loads = object->dlpi_adds;
    return 1;
}

CASE(first_thread_leaves_the_loader_alone)
{
    unsigned long long before = 0, after = 0;
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
    dl_iterate_phdr(read_loads, &before);
    make_first_thread();
    dl_iterate_phdr(read_loads, &after);
    CHECK_EQ(after, before);
    const char *error = dlerror();
    CHECK(error && strstr(error, "no_such_symbol"));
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
