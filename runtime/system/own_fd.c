#include "runtime/own_fd.h"

static uint64_t word_for(int fd)
{
    return (uint64_t)(fd + 1) << 32;
}

static int fd_in(uint64_t word)
{
    return (int)(word >> 32) - 1;
}

void own_fd_init(OwnFd *own, int fd)
{
    own->word = word_for(fd);
}

int own_fd_peek(OwnFd *own)
{
    return fd_in(own->word);
}

int own_fd_take(OwnFd *own)
{
    return fd_in(own->word++);
}

void own_fd_drop(OwnFd *own, int fd)
{
    uint64_t word = PEEK(own->word);
    while (fd_in(word) == fd)
        if (atomic_compare_exchange_weak(&own->word, &word, word - 1))
            return;
    own->stragglers--;
}

void own_fd_move(OwnFd *own, int fd, void (*hurry)(void))
{
    own->stragglers += (int)(uint32_t)atomic_exchange(&own->word, word_for(fd));
    while (own->stragglers) {
        hurry();
        thread_nap();
    }
}
