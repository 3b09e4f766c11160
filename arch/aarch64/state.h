/* The kernel's signal frame, in which a whole Frame keeps its extended state, and what the files of
 * this directory share. */
#pragma once

#include "arch/arch.h"

enum { RECORDS_SIZE = 4096 };

/* The kernel's struct rt_sigframe. The records may go on past its end. */
typedef struct Image {
    siginfo_t info;
    unsigned long flags;
    void *link;
    stack_t altstack;
    uint64_t mask, unused_mask[15];
    _Alignas(16) uint64_t fault_address;
    uint64_t regs[31], sp, pc, pstate;
    _Alignas(16) char records[RECORDS_SIZE];
} Image;

/* Frame.state. Only the records are kept up to date; the rest is filled in when it is used. */
typedef struct State {
    size_t size; /* Of the records, with their terminator. */
    Image image;
} State;

/* The record of the vector registers and their controls, or NULL if a handler has spoiled it. */
struct fpsimd_context *state_vectors(State *state);

extern bool arch_has_sme, arch_has_dit;

/* What a light Frame's `pstate` lacks, and of that the bit for data-independent timing. */
void pstate_init(void);
uint64_t pstate_modes(void);
uint64_t pstate_dit(void);

/* Once any thread asks for store bypass to be off, pstate_modes leaves it off in all. */
void pstate_note_call(const Frame *frame);

static inline void set_thread_pointer(uintptr_t pointer)
{
    __asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}

/* Gives the thread pointer back to the program, if weft has it. */
void restore_thread_pointer(void);

/* Whether the kernel would restart this call, which a signal has ended, under SA_RESTART. */
bool call_restarts(long number, const long args[6], bool may_ask);
