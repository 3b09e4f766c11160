/* Runs a command on a machine that seems to lack something, from outside, with ptrace.
 *
 *   inject                           lists the resources
 *   inject RESOURCE N COMMAND...     refuses the Nth request for the resource
 *   inject RESOURCE N+ COMMAND...    refuses that one and all after it
 *   inject no_fsgsbase COMMAND...    hides FSGSBASE from the auxiliary vector
 *
 * It ends as the command does, after printing how many requests it refused. */
#include <asm/hwcap2.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"

typedef struct user_regs_struct Registers;

typedef struct {
    const char *name;
    int number, error;
    bool (*is_request)(const Registers *); /* NULL if every such call is. */
} Resource;

/* Making code read-only again merges mappings, so it needs nothing that could run out. */
static bool is_not_sealing(const Registers *call)
{
    return call->rdx != (PROT_READ | PROT_EXEC);
}

static bool is_guard(const Registers *call)
{
    return call->rdx == GUARD_INSTALL;
}

static bool is_duplication(const Registers *call)
{
    return call->rsi == F_DUPFD || call->rsi == F_DUPFD_CLOEXEC;
}

static bool is_registration(const Registers *call)
{
    return call->rsi != EPOLL_CTL_DEL;
}

static bool is_dispatch(const Registers *call)
{
    return call->rdi == PR_SET_SYSCALL_USER_DISPATCH && call->rsi == PR_SYS_DISPATCH_ON;
}

static const Resource resources[] = {
    {"mmap", SYS_mmap, ENOMEM, NULL},
    {"mprotect", SYS_mprotect, ENOMEM, is_not_sealing},
    {"guard", SYS_madvise, EINVAL, is_guard},
    {"clone", SYS_clone, EAGAIN, NULL},
    {"open", SYS_openat, EMFILE, NULL},
    {"epoll", SYS_epoll_create1, EMFILE, NULL},
    {"eventfd", SYS_eventfd2, EMFILE, NULL},
    {"signalfd", SYS_signalfd4, ENOMEM, NULL},
    {"timerfd", SYS_timerfd_create, EMFILE, NULL},
    {"duplicate", SYS_fcntl, EMFILE, is_duplication},
    {"registration", SYS_epoll_ctl, ENOSPC, is_registration},
    {"dispatch", SYS_prctl, EINVAL, is_dispatch},
};
static const Resource *const resources_end = resources + sizeof resources / sizeof *resources;

static const Resource *resource;
static long first_refused, requests, refusals;
static bool refuses_the_rest, has_main_begun;

static void stop_at(int number)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_MAIN_HAS_BEGUN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        err(2, "seccomp");
}

static pid_t launch(char **command)
{
    int traced[2];
    char byte;
    pid_t child = pipe2(traced, O_CLOEXEC) ? -1 : fork();
    if (child == 0) {
        close(traced[1]);
        if (read(traced[0], &byte, 1) != 1)
            _exit(2);
        if (resource)
            stop_at(resource->number);
        execvp(command[0], command);
        err(2, "%s", command[0]);
    }
    long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    if (child < 0 || ptrace(PTRACE_SEIZE, child, 0, options) || write(traced[1], "", 1) != 1)
        err(2, "cannot trace %s", command[0]);
    return child;
}

/* A new program's stack holds argc, the arguments, the environment and the auxiliary vector. */
static void hide_fsgsbase(pid_t task, const Registers *registers)
{
    long *at = (long *)registers->rsp + 1;
    for (int ends = 0; ends < 2; at++)
        ends += !ptrace(PTRACE_PEEKDATA, task, at, 0);
    for (long type; (type = ptrace(PTRACE_PEEKDATA, task, at, 0)) > AT_NULL; at += 2) {
        long value = ptrace(PTRACE_PEEKDATA, task, at + 1, 0);
        if (type == AT_HWCAP2 && !ptrace(PTRACE_POKEDATA, task, at + 1, value & ~HWCAP2_FSGSBASE))
            refusals++;
    }
}

static bool is_in_weft(pid_t task, unsigned long address)
{
    char line[512], *rest;
    bool is_found = false;
    snprintf(line, sizeof line, "/proc/%d/maps", task);
    FILE *maps = fopen(line, "r");
    if (!maps)
        err(2, "%s", line);
    while (!is_found && fgets(line, sizeof line, maps))
        is_found = strtoul(line, &rest, 16) <= address && address < strtoul(rest + 1, NULL, 16) &&
                   strstr(line, "libweft");
    fclose(maps);
    return is_found;
}

/* Before the workload begins, only weft's own requests count. */
static void on_call(pid_t task, Registers *call)
{
    if (call->orig_rax == SYS_MAIN_HAS_BEGUN) {
        has_main_begun = true;
        return;
    }
    if ((!has_main_begun && !is_in_weft(task, call->rip)) ||
        (resource->is_request && !resource->is_request(call)) || ++requests < first_refused ||
        (requests > first_refused && !refuses_the_rest))
        return;
    call->orig_rax = -1;
    call->rax = -resource->error;
    refusals += !ptrace(PTRACE_SETREGS, task, 0, call);
}

static int supervise(pid_t child)
{
    for (;;) {
        Registers registers;
        int status;
        pid_t task = waitpid(-1, &status, __WALL);
        if (task < 0)
            err(2, "wait");
        if (!WIFSTOPPED(status)) {
            if (task == child)
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            continue;
        }
        int event = status >> 16;
        if (event && !ptrace(PTRACE_GETREGS, task, 0, &registers)) {
            if (event == PTRACE_EVENT_EXEC && !resource)
                hide_fsgsbase(task, &registers);
            else if (event == PTRACE_EVENT_SECCOMP && resource)
                on_call(task, &registers);
        }
        ptrace(PTRACE_CONT, task, 0, event ? 0 : WSTOPSIG(status));
    }
}

int main(int argc, char **argv)
{
    for (const Resource *each = resources; each < resources_end; each++) {
        if (argc == 1)
            puts(each->name);
        else if (strcmp(argv[1], each->name) == 0)
            resource = each;
    }
    if (argc == 1)
        return 0;
    if (resource ? argc < 4 : argc < 3 || strcmp(argv[1], "no_fsgsbase") != 0)
        errx(2, "usage: inject [RESOURCE N[+] COMMAND... | no_fsgsbase COMMAND...]");
    if (resource) {
        char *rest;
        first_refused = strtol(argv[2], &rest, 10);
        refuses_the_rest = *rest == '+';
    }
    int status = supervise(launch(argv + (resource ? 3 : 2)));
    fprintf(stderr, "inject: refused %ld\n", refusals);
    return status;
}
