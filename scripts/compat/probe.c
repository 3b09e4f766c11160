/* Succeeds only if many live threads share a few kernel threads. */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 200 };

static pthread_barrier_t everyone;

static void *wait_twice(void *unused)
{
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    return unused;
}

/* Only another process sees them. It gives the count as its exit status. */
static long kernel_threads(void)
{
    char path[32];
    int status;
    (void)snprintf(path, sizeof path, "/proc/%d/task", getpid());
    pid_t child = fork();
    if (!child) {
        struct stat tasks;
        _exit(stat(path, &tasks) ? 0 : (int)MIN(tasks.st_nlink - 2, UINT8_MAX));
    }
    if (child < 0 || waitpid(child, &status, 0) != child)
        err(1, "cannot run a child");
    return WEXITSTATUS(status);
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&everyone, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, wait_twice, NULL))
            errx(1, "cannot create thread %d", i);

    pthread_barrier_wait(&everyone);
    long count = kernel_threads();
    pthread_barrier_wait(&everyone);

    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (count < 1 || count > THREADS / 4)
        errx(1, "%d threads ran on %ld kernel threads", THREADS, count);
    return 0;
}
