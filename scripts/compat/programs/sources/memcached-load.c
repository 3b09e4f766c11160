/* Usage: load PORT CONNS SECONDS
 * Each connection repeats a batch of incr, set and get. Prints the number of batches. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TEXT = 256 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int connect_to(long port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address))
        err(1, "connect");
    return fd;
}

static void send_batch(int fd, long round)
{
    char batch[TEXT];
    int length = snprintf(batch, sizeof batch,
                          "incr total 1 noreply\r\nset k%d 0 0 64\r\n%032d%032ld\r\nget k%d\r\n",
                          fd, fd, round, fd);
    if (send(fd, batch, length, MSG_NOSIGNAL) != length)
        err(1, "send");
}

static void check_reply(int fd, long round)
{
    char want[TEXT];
    char got[TEXT];
    int length = snprintf(want, sizeof want, "STORED\r\nVALUE k%d 0 64\r\n%032d%032ld\r\nEND\r\n",
                          fd, fd, round);
    if (recv(fd, got, length, MSG_WAITALL) != length || memcmp(got, want, length) != 0)
        errx(1, "wrong reply on descriptor %d", fd);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: load PORT CONNS SECONDS");
    long conns = strtol(argv[2], NULL, 10);
    int *fds = calloc(conns, sizeof *fds);
    if (!fds)
        err(1, "calloc");
    for (long i = 0; i < conns; i++)
        fds[i] = connect_to(strtol(argv[1], NULL, 10));

    long round = 0;
    for (double end = now() + strtod(argv[3], NULL); now() < end; round++) {
        for (long i = 0; i < conns; i++)
            send_batch(fds[i], round);
        for (long i = 0; i < conns; i++)
            check_reply(fds[i], round);
    }
    printf("%ld\n", round * conns);
    free(fds);
    return 0;
}
