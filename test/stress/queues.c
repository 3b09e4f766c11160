/* Many threads block on one descriptor, and each takes just one message of a batch. So a wake-up
 * that is not passed on strands a message. */
#include "stress.h"

#include <sys/eventfd.h>

typedef struct {
    Channel channel;
    pthread_barrier_t batch;
    long readers;
    atomic_long received;
    bool is_last;
} Queue;

static Channel datagram_channel(void)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    return (Channel){ends[0], ends[1]};
}

static Channel counter_channel(void)
{
    int fd = MUST(eventfd(0, EFD_SEMAPHORE));
    return (Channel){fd, fd};
}

static void serve(void *shared, long index)
{
    Queue *queue = shared;
    for (long batches = 1; !queue->is_last; batches++) {
        uint64_t message = 1;
        if (index < queue->readers) {
            message = 0;
            CHECK_EQ(read(queue->channel.reader, &message, sizeof message), sizeof message);
            queue->received += (long)message;
        } else {
            for (long i = 0; i < queue->readers; i++, dawdle())
                CHECK_EQ(write(queue->channel.writer, &message, sizeof message), sizeof message);
        }
        pthread_barrier_wait(&queue->batch);
        CHECK_EQ(queue->received, batches * queue->readers);
        if (index == 0)
            queue->is_last = is_time_up();
        pthread_barrier_wait(&queue->batch);
    }
}

void queues(void)
{
    static Channel (*const makers[])(void) = {pipe_channel, socket_channel, datagram_channel,
                                              counter_channel};
    Queue queue = {.channel = PICK(makers)()};
    queue.readers = RANDOM_IN(1, 12);
    pthread_barrier_init(&queue.batch, NULL, queue.readers + 1);
    roles_run(queue.readers + 1, serve, &queue);
}
