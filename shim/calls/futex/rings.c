/* The records are a cache: a submission to a ring that has none admits outsiders, which is slow but
 * always right. There is one for each name by which the program enters a ring. */
#include "shim/calls/futex/rings.h"

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "shim/base/text.h"
#include "shim/base/user_memory.h"
#include "shim/calls/futex/outsiders.h"
#include "shim/core/files/files.h"
#include "shim/core/thread/binding.h"
#include "shim/core/thread/ids.h"

/* Newer than some systems' headers. */
enum { OP_FUTEX_WAIT = 51, OP_FUTEX_WAITV = 53 };
enum { REGISTER_RING_FDS = 20, REGISTER_RESIZE = 33, ENTER_REGISTERED = 1 << 4 };
enum { SETUP_WIDE = 1 << 10, SETUP_NO_MMAP = 1 << 14, SETUP_NO_FD = 1 << 15 };
enum { SETUP_NO_ARRAY = 1 << 16, SETUP_KNOWN = (1 << 19) - 1 };

enum { RINGS_MAX = 1024, ENTRY_SIZE = 64 };

/* Beyond this, reading every entry at each submission would cost more than parking saves. */
enum { SWEEP_MAX = 512 * ENTRY_SIZE };

/* A descriptor and its generation, or a registered index and the Thread that has it. */
typedef uint64_t Name;
#define NAME_IS_SET (1ULL << 63)
#define NAME_IS_INDEX (1ULL << 62)
enum { NAME_SCOPE_SHIFT = 32, NAME_SCOPE_MASK = (1 << 30) - 1 };

typedef struct Ring {
    OWN_LINE uint64_t inode;
    uintptr_t entries, queue; /* Where the program has them; 0 until it maps them. */
    size_t entries_size;
    uint32_t flags, tail_offset, array_offset;
    uint32_t capacity;     /* 0 if the layout is unknown, and every entry must be read. */
    _Atomic uint32_t seen; /* The tail at the last look. */
} Ring;

static PER_RUN struct {
    _Atomic unsigned count;
    _Atomic Name *names; /* Apart from the records, which their own threads write. */
    Ring *records;
    Lock lock;
} rings;

static Name name_in(uint32_t scope, uint32_t number)
{
    return NAME_IS_SET | (Name)(scope & NAME_SCOPE_MASK) << NAME_SCOPE_SHIFT | number;
}

static Name name_of_fd(int fd)
{
    File *file = files_get(fd);
    return file ? name_in(PEEK(file->generation), fd) : 0;
}

static Name name_of_index(const Thread *thread, uint32_t index)
{
    return NAME_IS_INDEX | name_in(thread->id, index);
}

static Ring *find(Name name)
{
    for (unsigned i = 0, count = rings.count; i < count; i++)
        if (rings.names[i] == name)
            return &rings.records[i];
    return NULL;
}

static bool is_obsolete(Name old, Name newer)
{
    int tid = (int)(old >> NAME_SCOPE_SHIFT & NAME_SCOPE_MASK);
    if (old & NAME_IS_INDEX)
        return old == newer || (tid != process_id && !id_owner(tid));
    return !(newer & NAME_IS_INDEX) && (uint32_t)old == (uint32_t)newer;
}

/* With the lock held. Returns RINGS_MAX if there is none. */
static unsigned find_room(Name name)
{
    if (!rings.records &&
        (rings.records = run_pages_map(RINGS_MAX * (sizeof(Ring) + sizeof(Name)))))
        rings.names = (void *)(rings.records + RINGS_MAX);
    Ring *same = find(name);
    unsigned place = same ? (unsigned)(same - rings.records) : 0;
    while (place < rings.count && !is_obsolete(rings.names[place], name))
        place++;
    return rings.records ? place : RINGS_MAX;
}

static void remember(Name name, const Ring *ring)
{
    lock_take(&rings.lock);
    unsigned place = name ? find_room(name) : RINGS_MAX;
    if (place < RINGS_MAX) {
        rings.records[place] = *ring;
        rings.names[place] = name;
        rings.count += place == rings.count;
    }
    lock_drop(&rings.lock);
}

static void read_inode(void *fd_then_inode)
{
    uint64_t *value = fd_then_inode;
    struct stat status = {0};
    SYS(fstat, *value, &status);
    *value = status.st_ino;
}

/* 0 if it cannot be had. */
static uint64_t inode_of(int fd)
{
    uint64_t value = fd;
    if (is_sealed())
        return 0;
    run_unfiltered(read_inode, &value);
    return value;
}

/* A duplicate, or a descriptor whose generation has moved, is known by its inode. */
static Ring *find_by_fd(int fd)
{
    Name name = name_of_fd(fd);
    Ring *ring = find(name);
    uint64_t inode = ring || !name ? 0 : inode_of(fd);
    for (unsigned i = 0; inode && !ring && i < rings.count; i++) {
        if (rings.records[i].inode == inode) {
            Ring copy = rings.records[i];
            remember(name, &copy);
            ring = find(name);
        }
    }
    return ring;
}

static bool may_use_futex(uintptr_t entry)
{
    uint32_t first_word;
    return arch_load32((uint32_t *)entry, &first_word) ||
           ((uint8_t)first_word >= OP_FUTEX_WAIT && (uint8_t)first_word <= OP_FUTEX_WAITV);
}

static bool any_may_use_futex(const Ring *ring)
{
    for (size_t at = 0; at < ring->entries_size; at += ENTRY_SIZE)
        if (may_use_futex(ring->entries + at))
            return true;
    return false;
}

static bool slot_may_use_futex(const Ring *ring, uint32_t position)
{
    uint32_t index = position & (ring->capacity - 1);
    size_t stride = ring->flags & SETUP_WIDE ? 2 * ENTRY_SIZE : ENTRY_SIZE;
    if (!(ring->flags & SETUP_NO_ARRAY) &&
        arch_load32((uint32_t *)(ring->queue + ring->array_offset) + index, &index))
        return true;
    return index < ring->capacity && may_use_futex(ring->entries + index * stride);
}

/* It starts from the last look and not from the head, since one thread's call may submit what
 * another has queued. */
static bool is_harmless(Ring *ring)
{
    uint32_t tail, seen = ring->seen;
    if (!ring->entries)
        return false;
    if (!ring->capacity || !ring->queue)
        return ring->entries_size <= SWEEP_MAX && !any_may_use_futex(ring);
    if (arch_load32((uint32_t *)(ring->queue + ring->tail_offset), &tail))
        return false;
    atomic_thread_fence(memory_order_acquire); /* Pairs with the program's store of the tail. */
    for (seen = tail - seen > ring->capacity ? tail - ring->capacity : seen; seen != tail; seen++)
        if (slot_may_use_futex(ring, seen))
            return false;
    POKE(ring->seen, tail);
    return true;
}

void rings_inspect(const Call *call)
{
    if (!(uint32_t)call->arg[1] || outsiders_are_admitted())
        return;
    Ring *ring = call->arg[3] & ENTER_REGISTERED ? find(name_of_index(call->thread, call->arg[0]))
                                                 : find_by_fd((int)call->arg[0]);
    if (!ring || !is_harmless(ring))
        outsiders_admit();
}

/* The last field of either set of offsets, which older headers call reserved. */
#define OWN_MEMORY(offsets) (((const __u64 *)(&(offsets) + 1))[-1])

long rings_note_setup(const Call *call, long result)
{
    struct io_uring_params params;
    if (result < 0)
        return result;
    /* With SQPOLL, a thread of the kernel's takes the entries without a call. */
    if (COPY_IN(params, call->arg[1]) || params.flags & IORING_SETUP_SQPOLL) {
        outsiders_admit();
        return result;
    }
    bool has_fd = !(params.flags & SETUP_NO_FD);
    Ring ring = {.inode = has_fd ? inode_of((int)result) : 0,
                 .flags = params.flags,
                 .tail_offset = params.sq_off.tail,
                 .array_offset = params.sq_off.array,
                 .capacity = params.flags & ~SETUP_KNOWN ? 0 : params.sq_entries};
    if (params.flags & SETUP_NO_MMAP) {
        ring.entries = OWN_MEMORY(params.sq_off);
        ring.entries_size = (size_t)params.sq_entries * ENTRY_SIZE << !!(params.flags & SETUP_WIDE);
        ring.queue = OWN_MEMORY(params.cq_off);
    }
    remember(has_fd ? name_of_fd((int)result) : name_of_index(call->thread, result), &ring);
    return result;
}

long rings_note_mapping(const Call *call, long result)
{
    if (LIKELY(!PEEK(rings.count)) || is_error(result) || !(call->arg[3] & MAP_SHARED))
        return result;
    Ring *ring = find(name_of_fd((int)call->arg[4]));
    if (ring && call->arg[5] == IORING_OFF_SQ_RING)
        ring->queue = result;
    if (ring && call->arg[5] == IORING_OFF_SQES) {
        ring->entries = result;
        ring->entries_size = call->arg[1];
    }
    return result;
}

long rings_note_registration(const Call *call, long result)
{
    int operation = (int)call->arg[1] & INT32_MAX;
    if (operation == REGISTER_RESIZE && !result)
        outsiders_admit();
    for (long i = 0; operation == REGISTER_RING_FDS && i < result; i++) {
        struct io_uring_rsrc_update update;
        if (COPY_IN(update, call->arg[2] + i * sizeof update))
            break;
        Ring *ring = find_by_fd((int)update.data), copy = ring ? *ring : (Ring){0};
        remember(name_of_index(call->thread, update.offset), &copy);
    }
    return result;
}

typedef struct Counts {
    uint64_t submitted, completed;
} Counts;

static void visit_counts(const char *line, void *arg)
{
    Counts *counts = arg;
    if (text_skip(&line, "SqHead:\t"))
        text_read_number(&line, 10, &counts->submitted);
    else if (text_skip(&line, "CqTail:\t"))
        text_read_number(&line, 10, &counts->completed);
}

/* What is still under way may be a wait, and wake-ups must then go to the kernel too. */
static void adopt(int fd, const Ring *ring)
{
    char chars[48];
    Text path = TEXT_IN(chars);
    Counts counts = {0};
    text_add_field(&path, "/proc/self/fdinfo/", fd);
    text_each_line(chars, visit_counts, &counts);
    if (counts.submitted != counts.completed)
        outsiders_enter();
    remember(name_of_fd(fd), ring);
}

/* START-END RIGHTS OFFSET DEVICE INODE anon_inode:[io_uring] */
static void visit_mapping(const char *line, void *table_size)
{
    uint64_t start, end, offset, inode;
    if (!text_read_number(&line, 16, &start) || !text_skip(&line, "-") ||
        !text_read_number(&line, 16, &end) || !text_skip(&line, " rw-s ") ||
        !text_read_number(&line, 16, &offset) || offset != IORING_OFF_SQES)
        return;
    line = text_skip_spaces(text_find(text_skip_spaces(line), ' '));
    if (!text_read_number(&line, 10, &inode) ||
        !text_equals(text_skip_spaces(line), "anon_inode:[io_uring]"))
        return;
    Ring ring = {.inode = inode, .entries = start, .entries_size = end - start};
    for (int fd = 0; fd < (int)*(unsigned *)table_size; fd++)
        if (inode_of(fd) == inode)
            adopt(fd, &ring);
}

void rings_adopt(unsigned table_size)
{
    text_each_line("/proc/self/maps", visit_mapping, &table_size);
}
