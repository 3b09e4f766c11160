/* Stands between weft and libc's sem_post, and leaves the mutexes alone. */
#include "posts.h"

#include <dlfcn.h>
#include <semaphore.h>

static _Thread_local long posts;

int sem_post(sem_t *semaphore)
{
    static _Thread_local __typeof__(sem_post) *next;
    if (!next)
        next = dlsym(RTLD_NEXT, "sem_post");
    posts++;
    return next(semaphore);
}

long count_posts(void)
{
    return posts;
}
