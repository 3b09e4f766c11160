/* Another allocator may be preloaded on either side of weft. */
#include "run.h"

#define JEMALLOC "libjemalloc.so.2"
#define TCMALLOC "libtcmalloc_minimal.so.4"
/* jemalloc then makes the first thread itself, before main and from inside malloc. */
#define BACKGROUND_THREAD "MALLOC_CONF=background_thread:true"

#define RUN_HEAP(...) RUN("heap", "blocks_pass_between_threads", __VA_ARGS__)

/* The loader complains on stderr if an allocator is missing, which fails the test. */
#define ALLOCATOR_TEST(name, allocator, preloaded, options)                                \
    Test(allocators, name)                                                                 \
    {                                                                                      \
        expect_silence(RUN_HEAP("LD_PRELOAD=" allocator, options));                        \
        expect_active(RUN_HEAP("LD_PRELOAD=" preloaded, PROVEN, "GOMAXPROCS=1", options)); \
        expect_active(RUN_HEAP("LD_PRELOAD=" preloaded, PROVEN, "GOMAXPROCS=4", options)); \
    }

ALLOCATOR_TEST(jemalloc_before, JEMALLOC, JEMALLOC ":" LIBRARY, NULL)
ALLOCATOR_TEST(jemalloc_after, JEMALLOC, LIBRARY ":" JEMALLOC, NULL)
ALLOCATOR_TEST(jemalloc_with_thread_before, JEMALLOC, JEMALLOC ":" LIBRARY, BACKGROUND_THREAD)
ALLOCATOR_TEST(jemalloc_with_thread_after, JEMALLOC, LIBRARY ":" JEMALLOC, BACKGROUND_THREAD)
ALLOCATOR_TEST(tcmalloc_before, TCMALLOC, TCMALLOC ":" LIBRARY, NULL)
ALLOCATOR_TEST(tcmalloc_after, TCMALLOC, LIBRARY ":" TCMALLOC, NULL)
