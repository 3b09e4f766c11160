/* Programs put thread ids in shared locks and in the names of files, so two processes must never
 * use the same one. A process claims a block of ids by locking one byte of /proc/self/ns/pid, which
 * is one file for a whole pid namespace. The kernel drops the lock however the process ends.
 *
 * That file opens only for reading, so only a shared lock can be set. A claimant sets one and then
 * looks for another's. Of two that race, at least one sees the other and moves on.
 *
 * Like the kernel's, ids are handed out in a cycle, so that one is slow to come round again. */
#include "shim/core/thread/ids.h"

#include <fcntl.h>

#include "shim/core/hidden/hidden.h"

/* A block is as large as the kernel's default pid_max. */
enum { BLOCK_IDS = 1 << 15, BLOCKS = (THREAD_ID_END - THREAD_ID_MIN) / BLOCK_IDS };
enum { OWN_BLOCKS_MAX = 256, RUN_IDS = BLOCK_IDS / MAX_PS };

typedef struct Block {
    int first_id;
    Thread *_Atomic *owners;
} Block;

/* Each P hands out a run of the cycle at a time. It is only a hint: a swap takes the id. */
typedef struct Cursor {
    OWN_LINE _Atomic uint32_t position;
} Cursor;

static PER_RUN struct {
    Lock lock; /* For claiming. */
    _Atomic uint32_t block_count;
    Block blocks[OWN_BLOCKS_MAX];
    _Atomic int *_Atomic aliases; /* By the kernel's id. */
    OWN_LINE _Atomic uint32_t next_run;
    Cursor cursors[MAX_PS];
} ids;

static long lock_byte(int fd, int command, short type, unsigned block)
{
    struct flock range = {.l_type = type, .l_start = block, .l_len = 1};
    long error = SYS(fcntl, fd, command, &range);
    return error ? error : command == F_OFD_GETLK && range.l_type != F_UNLCK ? -EAGAIN : 0;
}

static long claim(int fd, unsigned block)
{
    long error = lock_byte(fd, F_OFD_SETLK, F_RDLCK, block);
    if (!error && (error = lock_byte(fd, F_OFD_GETLK, F_WRLCK, block)))
        lock_byte(fd, F_OFD_SETLK, F_UNLCK, block);
    return error;
}

static Thread *_Atomic *find_owner(int id)
{
    Block *end = ids.blocks + atomic_load(&ids.block_count);
    for (Block *block = ids.blocks; block < end; block++)
        if ((unsigned)(id - block->first_id) < BLOCK_IDS)
            return &block->owners[id - block->first_id];
    return NULL;
}

/* The search starts from the pid, so that a new process seldom follows one that has just ended. */
static int claim_any(void)
{
    OwnFd *own = hidden_fd(HIDDEN_IDS);
    int fd = own_fd_take(own), first_id = 0;
    long error = -EAGAIN;
    for (unsigned i = 0; i < BLOCKS && error == -EAGAIN; i++) {
        unsigned block = (process_id + i) % BLOCKS;
        first_id = (int)(THREAD_ID_MIN + block * BLOCK_IDS);
        if (!find_owner(first_id))
            error = claim(fd, block);
    }
    own_fd_drop(own, fd);
    return error ? 0 : first_id;
}

/* With at most half of them in use, a free id is never far. */
bool ids_are_scarce(void)
{
    return g_count() > PEEK(ids.block_count) * BLOCK_IDS / 2;
}

void ids_grow(void *unused)
{
    (void)unused;
    lock_take(&ids.lock);
    uint32_t count = PEEK(ids.block_count);
    if (ids_are_scarce() && count < OWN_BLOCKS_MAX) {
        Block *block = &ids.blocks[count];
        if (!block->owners)
            block->owners = run_pages_map(BLOCK_IDS * sizeof *block->owners);
        if (block->owners && (block->first_id = claim_any())) {
            ids.next_run = count * BLOCK_IDS;
            ids.block_count = count + 1;
        }
    }
    lock_drop(&ids.lock);
}

bool ids_init(void)
{
    ids_grow(NULL);
    return ids.block_count;
}

static uint32_t next_position(Cursor *cursor)
{
    uint32_t position = PEEK(cursor->position);
    if (position % RUN_IDS == 0)
        position = atomic_fetch_add(&ids.next_run, RUN_IDS);
    POKE(cursor->position, position + 1);
    return position;
}

int id_take(Thread *thread)
{
    Cursor *cursor = &ids.cursors[sched_shard()];
    uint32_t block_count = atomic_load(&ids.block_count);
    for (uint32_t tries = block_count * BLOCK_IDS; tries; tries--) {
        uint32_t position = next_position(cursor);
        Block *block = &ids.blocks[position / BLOCK_IDS % block_count];
        Thread *_Atomic *owner = &block->owners[position % BLOCK_IDS], *none = NULL;
        if (monopoly_swap_pointer((void *_Atomic *)owner, NULL, thread) ||
            (!PEEK(*owner) && atomic_compare_exchange_strong(owner, &none, thread)))
            return block->first_id + (int)(position % BLOCK_IDS);
    }
    return 0;
}

void id_release(int id)
{
    atomic_store_explicit(find_owner(id), NULL, memory_order_release); /* Pairs with id_take. */
}

Thread *id_owner(int id)
{
    Thread *_Atomic *owner = find_owner(id);
    return owner ? atomic_load(owner) : NULL;
}

void id_add_alias(int real_id, int id)
{
    if (!ids.aliases) {
        lock_take(&ids.lock);
        if (!ids.aliases)
            ids.aliases = run_pages_map(THREAD_ID_MIN * sizeof *ids.aliases);
        lock_drop(&ids.lock);
    }
    if (ids.aliases)
        ids.aliases[real_id] = id;
}

void id_drop_alias(int real_id, int id)
{
    if (ids.aliases)
        atomic_compare_exchange_strong(&ids.aliases[real_id], &id, 0);
}

int id_behind_alias(int real_id)
{
    return (unsigned)real_id < THREAD_ID_MIN && ids.aliases ? ids.aliases[real_id] : 0;
}
