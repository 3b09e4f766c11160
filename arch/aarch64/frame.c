/* Whole Frames, and the kernel's signal frame (arch/arm64/kernel/signal.c sets the format).
 *
 * The extended state is a list of records: the vector registers, and then SVE's, SME's and any
 * others. Only the kernel loads them, so it judges what a handler has left there, and a kind of
 * record that weft has never heard of survives. */
#include <string.h>
#include <sys/auxv.h>

#include "arch/aarch64/state.h"
#include "arch/frame.h"

typedef struct _aarch64_ctx Record;

enum { TERMINATOR_SIZE = 16, TPIDR2_RECORD = 0x54504902, MIN_SIGNAL_STACK = 51 };
enum { REGISTERS_SIZE = offsetof(Frame, fault_address), FRAME_POINTER = 29, LINK_REGISTER = 30 };
enum { PSTATE_BRANCH_TYPE = 3 << 10, PSTATE_SKIP_TAG_CHECKS = 1 << 25 };

void arch_frame_load(const Image *image);
noreturn void arch_sigreturn_at(const Image *image);
void arch_handler_return(void);

/* The kernel says how large a frame can be, at the greatest vector lengths. */
size_t arch_state_size(void)
{
    static size_t size;
    if (!size) {
        size_t largest = getauxval(MIN_SIGNAL_STACK);
        size = (offsetof(State, image) + (largest > sizeof(Image) ? largest : sizeof(Image)) + 63) &
               -64UL;
    }
    return size;
}

size_t arch_frame_state_size(const Frame *frame)
{
    return offsetof(State, image.records) + ((const State *)frame->state)->size;
}

static char *records_of(State *state)
{
    return (char *)state + offsetof(State, image.records);
}

/* The first record of this kind, or else the last one that can be reached: a terminator, or the
 * one that says where the list goes on. NULL if the list is broken. */
static Record *find_record(const char *records, size_t size, uint32_t magic)
{
    for (size_t at = 0; at + TERMINATOR_SIZE <= size;) {
        Record *record = (Record *)(records + at);
        if (record->magic == magic || !record->magic || record->magic == EXTRA_MAGIC)
            return record;
        if (!record->size || record->size % 16)
            break;
        at += record->size;
    }
    return NULL;
}

struct fpsimd_context *state_vectors(State *state)
{
    Record *record = find_record(records_of(state), state->size, FPSIMD_MAGIC);
    return record && record->magic == FPSIMD_MAGIC ? (struct fpsimd_context *)record : NULL;
}

/* Returns SIZE_MAX if the list is broken. What does not fit follows the terminator directly. */
static size_t measure(const char *records)
{
    const Record *last = find_record(records, RECORDS_SIZE, 0);
    if (!last)
        return SIZE_MAX;
    size_t size = (const char *)last - records + TERMINATOR_SIZE;
    if (!last->magic)
        return size;
    size += sizeof(struct extra_context);
    return size <= RECORDS_SIZE ? size + ((const struct extra_context *)last)->size : SIZE_MAX;
}

/* Makes the records right for an Image at `address`. */
static void place(State *state, uintptr_t address)
{
    Record *last = find_record(records_of(state), state->size, 0);
    if (last && last->magic)
        ((struct extra_context *)last)->datap =
            address + ((char *)last - (char *)&state->image) + last->size + TERMINATOR_SIZE;
}

static void keep_only(State *state, const struct fpsimd_context *vectors)
{
    if ((const char *)vectors != records_of(state))
        memcpy(records_of(state), vectors, sizeof *vectors);
    memset(records_of(state) + sizeof *vectors, 0, TERMINATOR_SIZE);
    state->size = sizeof *vectors + TERMINATOR_SIZE;
}

void arch_frame_widen(Frame *whole, void *state, const Frame *light)
{
    struct fpsimd_context *vectors = (struct fpsimd_context *)records_of(state);
    uint64_t fpcr, fpsr;
    void *to = vectors->vregs;
    __asm__ volatile(".arch_extension simd\n"
                     "mrs %0, fpcr; mrs %1, fpsr\n"
                     "st1 {v0.2d-v3.2d}, [%2], #64; st1 {v4.2d-v7.2d}, [%2], #64\n"
                     "st1 {v8.2d-v11.2d}, [%2], #64; st1 {v12.2d-v15.2d}, [%2], #64\n"
                     "st1 {v16.2d-v19.2d}, [%2], #64; st1 {v20.2d-v23.2d}, [%2], #64\n"
                     "st1 {v24.2d-v27.2d}, [%2], #64; st1 {v28.2d-v31.2d}, [%2]"
                     : "=&r"(fpcr), "=&r"(fpsr), "+r"(to)
                     :
                     : "memory");
    vectors->head = (Record){FPSIMD_MAGIC, sizeof *vectors};
    vectors->fpcr = fpcr;
    vectors->fpsr = fpsr;
    keep_only(state, vectors);
    pstate_note_call(light);
    *whole = *light;
    whole->pstate |= pstate_modes();
    whole->fault_address = 0;
    whole->state = state;
}

void arch_frame_capture(Frame *whole, void *state, const ucontext_t *context)
{
    const Image *image = (const Image *)((const char *)context - offsetof(Image, flags));
    size_t size = ((State *)state)->size = measure(image->records);
    memcpy(records_of(state), (const char *)image + offsetof(Image, records), size);
    memcpy(whole, (const char *)image + offsetof(Image, regs), REGISTERS_SIZE);
    whole->fault_address = image->fault_address;
    whole->link = 0;
    whole->state = state;
    pstate_note_call(whole);
    /* The G may be amid cache maintenance, which a barrier on its next core would not complete. */
    __asm__ volatile("dsb ish" : : : "memory");
}

static Image *fill_image(const Frame *frame, uint64_t mask, stack_t altstack)
{
    Image *image = &((State *)frame->state)->image;
    image->flags = 0;
    image->link = NULL;
    image->altstack = altstack;
    image->mask = mask;
    image->fault_address = frame->fault_address;
    memcpy((char *)image + offsetof(Image, regs), frame, REGISTERS_SIZE);
    place(frame->state, (uintptr_t)image);
    return image;
}

void arch_frame_resume(const Frame *frame)
{
    const Cpu *cpu = arch_cpu();
    stack_t altstack = {.ss_sp = (void *)cpu->signal_stack, .ss_size = cpu->signal_stack_size};
    arch_frame_load(fill_image(frame, cpu->mask, altstack));
}

void arch_signal_return(const Frame *frame, uint64_t mask, stack_t altstack)
{
    restore_thread_pointer();
    arch_sigreturn_at(fill_image(frame, mask, altstack));
}

/* A handler starts outside streaming mode, with ZA off and no save of it pending. */
static void reset_state(State *state)
{
    const Record *pending = find_record(records_of(state), state->size, TPIDR2_RECORD);
    const struct fpsimd_context *vectors = state_vectors(state);
    if (pending && pending->magic == TPIDR2_RECORD)
        __asm__ volatile("msr S3_3_C13_C0_5, xzr");
    if (vectors)
        keep_only(state, vectors);
}

/* Above the Image lies a frame record, which links the handler to the interrupted function. */
bool arch_signal_push(Frame *frame, const SignalFrame *signal)
{
    State *state = frame->state;
    uint64_t *regs = frame->regs;
    size_t used = offsetof(Image, records) + state->size;
    uintptr_t record_at = (signal->top - 2 * sizeof *regs) & -16UL;
    uintptr_t image_at = record_at - (used > sizeof(Image) ? used : sizeof(Image));
    Image *image = fill_image(frame, signal->mask, signal->altstack);
    image->info = *signal->info;
    memset(image->unused_mask, 0, sizeof image->unused_mask);
    place(state, image_at);
    if (image_at <= signal->floor ||
        arch_copy((void *)record_at, &regs[FRAME_POINTER], 2 * sizeof *regs) ||
        arch_copy((void *)image_at, image, used))
        return false;

    regs[0] = signal->info->si_signo;
    regs[1] = image_at + offsetof(Image, info);
    regs[2] = image_at + offsetof(Image, flags);
    regs[FRAME_POINTER] = record_at;
    regs[LINK_REGISTER] = signal->restorer ? signal->restorer : (uintptr_t)arch_handler_return;
    frame->sp = image_at;
    frame->pc = signal->handler;
    frame->pstate &= ~(uint64_t)(PSTATE_BRANCH_TYPE | PSTATE_SKIP_TAG_CHECKS);
    reset_state(state);
    return true;
}

static bool pop_state(State *state, uintptr_t from)
{
    char *records = records_of(state);
    if (arch_copy(records, (void *)from, RECORDS_SIZE))
        return false;
    size_t size = measure(records);
    if (size > arch_state_size() - offsetof(State, image.records) ||
        (size > RECORDS_SIZE &&
         arch_copy(records + RECORDS_SIZE, (void *)(from + RECORDS_SIZE), size - RECORDS_SIZE)))
        return false;
    state->size = size;
    const struct fpsimd_context *vectors = state_vectors(state);
    return vectors && vectors->head.size == sizeof *vectors;
}

bool arch_signal_pop(Frame *frame, uint64_t *mask, stack_t *altstack)
{
    State *state = frame->state;
    Image *image = &state->image;
    if (frame->sp % 16 || arch_copy(image, (void *)frame->sp, offsetof(Image, records)))
        return false;
    if (!pop_state(state, frame->sp + offsetof(Image, records))) {
        arch_frame_widen(frame, state, frame); /* The SIGSEGV to come needs a sound list. */
        return false;
    }
    memcpy(frame, (char *)image + offsetof(Image, regs), REGISTERS_SIZE);
    *mask = image->mask;
    *altstack = image->altstack;
    return true;
}

/* A call is made again through its stub, which is no trap. */
bool arch_frame_begin_call(Frame *frame)
{
    (void)frame;
    return false;
}
