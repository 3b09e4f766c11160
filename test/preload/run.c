#include "run.h"

#include "test/programs/support/case.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a hang should reach it, however loaded the machine. */
enum { DEFAULT_TIME_LIMIT_SECONDS = 60 };

static int time_limit_ms(void)
{
    const char *seconds = getenv("TIME_LIMIT");
    return 1000 * (seconds ? (int)strtol(seconds, NULL, 10) : DEFAULT_TIME_LIMIT_SECONDS);
}

/* Not sigaction, which refuses glibc's own signals: posix_spawn, in make, leaves those ignored. */
static void reset_signals(void)
{
    const unsigned long default_action[4] = {0};
    sigset_t none;

    for (int signal = 1; signal < NSIG; signal++)
        syscall(SYS_rt_sigaction, signal, default_action, NULL, NSIG / 8);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void become(char **arguments, const char **environment, int output, int errors)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a Ctrl-C no longer reaches this group */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* Sanitizers older than the kernel collide with its wider random addresses. */
    if (strstr(arguments[0], "sanitized"))
        personality(ADDR_NO_RANDOMIZE);
    reset_signals();
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    execve(arguments[0], arguments, (char **)environment);
    perror(arguments[0]);
    _exit(127);
}

static void await_end(Run *run)
{
    struct pollfd end = {.fd = (int)syscall(SYS_pidfd_open, run->pid, 0), .events = POLLIN};
    cr_assert_geq(end.fd, 0);
    run->timed_out = TEMP_FAILURE_RETRY(poll(&end, 1, time_limit_ms())) == 0;
    kill(-run->pid, SIGKILL); /* before the wait, while the group's id cannot be reused */
    cr_assert_eq(waitpid(run->pid, &run->status, 0), run->pid);
    close(end.fd);
}

static int capture_open(void)
{
    int fd = memfd_create("capture", 0);
    cr_assert_eq(fcntl(fd, F_SETFL, O_APPEND), 0);
    return fd;
}

static char *capture_close(int fd)
{
    long size = lseek(fd, 0, SEEK_END);
    char *text = calloc(size + 1, 1);
    cr_assert_eq(pread(fd, text, size, 0), size);
    close(fd);
    return text;
}

static char *transcribe(Run run, char **arguments, const char **environment, const char *output)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    for (; *environment; environment++)
        fprintf(stream, "%s ", *environment);
    fprintf(stream, "%s %s\n%s%s", arguments[0], arguments[1], output, run.errors);
    if (run.timed_out)
        fprintf(stream, "[hung]");
    else if (WIFSIGNALED(run.status))
        fprintf(stream, "[%s]", strsignal(WTERMSIG(run.status)));
    else
        fprintf(stream, "[exit %d]", WEXITSTATUS(run.status));
    fclose(stream);
    return text;
}

/* The caller frees the list. */
static const char **environment_of(const char **settings)
{
    size_t count = 0;
    while (settings[count])
        count++;
    const char **environment = calloc(count + 2, sizeof *environment);
    memcpy(environment, settings, count * sizeof *settings);
    if (emulated())
        environment[count] = "EMULATED=1";
    return environment;
}

Run run_case(const char *program, const char *name, const char **settings)
{
    const char **environment = environment_of(settings);
    char *arguments[] = {NULL, (char *)name, NULL};
    int output = capture_open(), errors = capture_open();

    cr_assert_gt(asprintf(arguments, BUILD_DIRECTORY "/test/programs/%s", program), 0);
    Run run = {.pid = fork()};
    cr_assert_geq(run.pid, 0);
    if (run.pid == 0)
        become(arguments, environment, output, errors);
    await_end(&run);

    char *printed = capture_close(output);
    run.errors = capture_close(errors);
    run.transcript = transcribe(run, arguments, environment, printed);
    free(printed);
    free(environment);
    free(arguments[0]);
    if (run.status == W_EXITCODE(EXIT_SKIPPED, 0))
        cr_skip_test("%s", run.errors);
    return run;
}
