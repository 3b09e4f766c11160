/* Until its first thread, a process is as it would be without weft. */
#include "support/common.h"

#include <dlfcn.h>
#include <link.h>

static int compare_code_with_file(struct dl_phdr_info *object, size_t size UNUSED, void *compared)
{
    if (!strstr(object->dlpi_name, "/libc.so"))
        return 0;
    const char *hook = dlsym(dlopen(object->dlpi_name, RTLD_LAZY), "pthread_create");
    int fd = MUST(open(object->dlpi_name, O_RDONLY));
    const char *file = MUST(mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0));
    close(fd);
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        const char *code = (const char *)(object->dlpi_addr + segment->p_vaddr);
        *(long *)compared += (long)segment->p_filesz;
        for (size_t at = 0; at < segment->p_filesz; at++)
            CHECK(code[at] == file[segment->p_offset + at] ||
                  (size_t)(code + at - hook) < hook_size);
    }
    return 0;
}

static void use_what_threads_use(long index UNUSED)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    struct timespec deadline = deadline_in(CLOCK_REALTIME, MS);
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    CHECK_EQ(pthread_cond_timedwait(&condition, &mutex, &deadline), ETIMEDOUT);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    MUST(setuid(getuid()));
    reschedule();
}

SCENARIO(nothing_changes)
{
    use_what_threads_use(0);
    child_join(child_start(use_what_threads_use, 0));

    CHECK_EQ(count_kernel_threads(), 1);
    CHECK(strstr(read_text("/proc/self/status"), "SigBlk:\t0000000000000000"));
    CHECK(strstr(read_text("/proc/self/status"), "SigCgt:\t0000000000000000"));
    for (long fd = own_status("FDSize"); fd > STDERR_FILENO; fd--)
        CHECK_ERRNO(fcntl((int)fd, F_GETFD), EBADF);

    long compared = 0;
    dl_iterate_phdr(compare_code_with_file, &compared);
    CHECK_GE(compared, 1);
}
