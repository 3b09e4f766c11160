#include "test/programs/support/common.h"

#include <sys/file.h>

#include "faults.h"

enum { TEAM = 4, STREAM_SIZE = 300 * KIB, TURNS = 20 };

static int locked_files[TEAM];
static Channel channels[TEAM / 2];
static unsigned char stream[STREAM_SIZE];

static Body *stage;
static pthread_t team[TEAM];
static sem_t go;
static bool is_complete;
static atomic_long progress;

static void check_own_guard(void)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    int error = pthread_getattr_np(pthread_self(), &attributes);
    if (error == ENOMEM)
        return;
    CHECK_EQ(error, 0);
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    CHECK_ERRNO(access((char *)bottom - 1, F_OK), EFAULT);
}

static void *be_member(void *index)
{
    check_own_guard();
    semaphore_take(&go);
    if (is_complete)
        stage((long)index);
    return NULL;
}

static void run_stage(Body *body, long expected_progress)
{
    pthread_attr_t attributes;
    long count = 0;
    int error = 0;
    stage = body;
    progress = 0;
    sem_init(&go, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KIB);
    while (count < TEAM &&
           !(error = pthread_create(&team[count], &attributes, be_member, (void *)count)))
        count++;
    is_complete = count == TEAM;
    for (long i = 0; i < count; i++)
        MUST(sem_post(&go));
    for (long i = 0; i < count; i++)
        thread_join(team[i]);
    if (is_complete) {
        CHECK_EQ(progress, expected_progress);
    } else {
        CHECK_EQ(error, EAGAIN);
        dprintf(STDOUT_FILENO, "skipped a stage\n");
    }
}

static void take_turns(long index)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    for (int turn = 0; turn < TURNS; turn++) {
        pthread_mutex_lock(&mutex);
        while (progress % TEAM != index)
            pthread_cond_wait(&changed, &mutex);
        progress++;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
    }
}

static void carry_stream(long index)
{
    Channel channel = channels[index / 2];
    unsigned char buffer[4 * KIB];
    struct pollfd readable = {.fd = channel.reader, .events = POLLIN};
    if (index % 2)
        nap(MS);
    for (long done = 0, size; done < STREAM_SIZE; done += size) {
        if (index % 2) {
            size = MUST(write(channel.writer, stream + done, STREAM_SIZE - done));
            continue;
        }
        while (index && poll(&readable, 1, -1) != 1)
            CHECK_EQ(errno, EINTR);
        CHECK_GE(size = read(channel.reader, buffer, sizeof buffer), 1);
        CHECK_EQ(memcmp(buffer, stream + done, size), 0);
        progress += size;
    }
}

/* Three block in the kernel until the fourth, which must still get to run, lets go. */
static void hold_file_lock(long index)
{
    MUST(flock(locked_files[index], LOCK_EX));
    long before = progress;
    nap(MS);
    CHECK_EQ(progress++, before);
    MUST(flock(locked_files[index], LOCK_UN));
}

/* With fewer Ps than threads, only preemption ends this. */
static void spin_until_all_have_run(long index UNUSED)
{
    for (progress++; progress < TEAM;)
        continue;
}

static sem_t handled;

static void note_signal(int signal UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
    progress++;
    sem_post(&handled);
}

static void signal_or_be_signalled(long index)
{
    static sem_t done;
    if (index) {
        semaphore_take(&done);
        return;
    }
    for (long i = 1; i < TEAM; i++) {
        CHECK_EQ(pthread_kill(team[i], SIGUSR1), 0);
        semaphore_take(&handled);
    }
    MUST(kill(getpid(), SIGUSR1));
    semaphore_take(&handled);
    for (long i = 1; i < TEAM; i++)
        MUST(sem_post(&done));
}

static void fork_and_make_threads(void)
{
    pid_t child = fork();
    if (child == 0) {
        run_stage(take_turns, TEAM * TURNS);
        _exit(0);
    }
    if (child > 0) {
        child_join(child);
    } else {
        CHECK_EQ(errno, EAGAIN);
        dprintf(STDOUT_FILENO, "skipped a fork\n");
    }
}

static FILE *maps;

static void check_no_writable_code(void)
{
    char line[PATH_MAX + 128];
    long lines = 0;
    rewind(maps);
    for (; fgets(line, sizeof line, maps); lines++)
        if (strstr(line, " rwx") || strstr(line, " -wx"))
            FAIL("writable and executable: %s", line);
    CHECK_GE(lines, 1);
}

void workload_prepare(void)
{
    static char buffer[BUFSIZ];
    int file = file_open(0);
    for (int i = 0; i < TEAM; i++)
        locked_files[i] = MUST(reopen(file, O_RDWR));
    channels[0] = pipe_channel();
    channels[1] = socket_channel();
    for (long i = 0; i < STREAM_SIZE; i++)
        stream[i] = i % 251;
    CHECK((maps = fopen("/proc/self/maps", "r")));
    setvbuf(maps, buffer, _IOFBF, sizeof buffer);
    sem_init(&handled, 0, 0);
    handle(SIGUSR1, note_signal, SA_RESTART);
}

void workload_run(void)
{
    check_no_writable_code();
    run_stage(take_turns, TEAM * TURNS);
    run_stage(carry_stream, TEAM / 2 * STREAM_SIZE);
    run_stage(hold_file_lock, TEAM);
    run_stage(spin_until_all_have_run, TEAM);
    run_stage(signal_or_be_signalled, TEAM);
    fork_and_make_threads();
    check_no_writable_code();
}

SCENARIO(workload)
{
    workload_prepare();
    syscall(SYS_MAIN_HAS_BEGUN);
    workload_run();
}
