/* Succeeds only if many live threads share a few kernel threads. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 200 };

static pthread_barrier_t everyone;

static void *wait_twice(void *unused)
{
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    return unused;
}

static long kernel_threads(void)
{
    static const char field[] = "Threads:";
    char line[256];
    long count = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        err(1, "/proc/self/status");
    while (!count && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            count = strtol(line + strlen(field), NULL, 10);
    (void)fclose(status);
    return count;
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
