/* Trees of threads come and go, joined or detached, on stacks of several sizes. Each must start
 * with fresh TLS, keep its stack to itself and run its destructor.
 *
 * A thread is detached from birth or by itself. glibc's pthread_detach reads the control block
 * after it has let the thread free it, so detaching another that may end can crash without weft. */
#include "stress.h"

typedef enum { JOINED, BORN_DETACHED, SELF_DETACHED } Fate;

typedef struct {
    long depth, size;
    Fate fate;
    uint64_t seed;
    sem_t destroyed;
} Node;

static pthread_key_t key;

static void announce_end(void *node)
{
    MUST(sem_post(&((Node *)node)->destroyed));
}

static long grow(long depth);

static void be_node(long address)
{
    static __thread volatile bool was_used;
    volatile long marks[256];
    Node *node = (Node *)address;
    CHECK(!was_used && !pthread_getspecific(key));
    was_used = true;
    PTHREAD(pthread_setspecific(key, node));
    random_seed(node->seed);
    for (long i = 0; i < COUNT_OF(marks); i++)
        marks[i] = address;
    dawdle();
    node->size = 1 + (node->depth ? grow(node->depth - 1) : 0);
    for (long i = 0; i < COUNT_OF(marks); i++)
        CHECK_EQ(marks[i], address);
    if (node->fate == SELF_DETACHED)
        PTHREAD(pthread_detach(pthread_self()));
}

/* Returns how many threads ran in the two subtrees. */
static long grow(long depth)
{
    static const long sizes[] = {128 * KIB, 256 * KIB, MIB, 3 * MIB, 8 * MIB};
    static const Fate fates[] = {JOINED, JOINED, BORN_DETACHED, SELF_DETACHED};
    Node nodes[2];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        nodes[i] = (Node){.depth = depth, .seed = random_below(LONG_MAX)};
        nodes[i].fate = PICK(fates);
        sem_init(&nodes[i].destroyed, 0, 0);
        int state =
            nodes[i].fate == BORN_DETACHED ? PTHREAD_CREATE_DETACHED : PTHREAD_CREATE_JOINABLE;
        PTHREAD(pthread_attr_setdetachstate(&attributes, state));
        PTHREAD(pthread_attr_setstacksize(&attributes, PICK(sizes)));
        threads[i] = thread_start_with(&attributes, be_node, (long)&nodes[i]);
    }
    for (int i = 0; i < 2; i++) {
        if (nodes[i].fate == JOINED) {
            thread_join(threads[i]);
            MUST(sem_trywait(&nodes[i].destroyed));
        } else {
            semaphore_take(&nodes[i].destroyed);
        }
    }
    return nodes[0].size + nodes[1].size;
}

void churn(void)
{
    PTHREAD(pthread_key_create(&key, announce_end));
    while (!is_time_up()) {
        long depth = random_below(5);
        CHECK_EQ(grow(depth), (4L << depth) - 2);
    }
}
