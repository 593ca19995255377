#include "worker/broker_link.h"

#include "base/io.h"

struct notice {
    Ipc__ToWorker *message;
    int fd;
};

struct broker_link {
    int channel;
    GQueue kept; /* of struct notice */
    void (*wake)(void *);
    void *context;
    bool broken;
    struct error failure;
};

struct broker_link *broker_link_new(int channel, void (*wake)(void *), void *context)
{
    struct broker_link *link = g_new(struct broker_link, 1);
    *link = (struct broker_link){.channel = channel, .wake = wake, .context = context};
    Ipc__Query ready = IPC__QUERY__INIT;
    link->broken = !channel_send(channel, &ready.base, NULL, 0, &link->failure);
    return link;
}

static void free_notice(void *element)
{
    struct notice *notice = element;
    message_free(notice->message);
    fd_close(&notice->fd);
    g_free(notice);
}

void broker_link_free(struct broker_link *link)
{
    if (!link)
        return;
    g_queue_clear_full(&link->kept, free_notice);
    g_free(link);
}

static Ipc__ToWorker *receive(struct broker_link *link, int *fd, int timeout_ms)
{
    *fd = -1;
    if (link->broken)
        return NULL;
    Ipc__ToWorker *message = channel_receive(link->channel, &ipc__to_worker__descriptor, fd, 1,
                                             timeout_ms, &link->failure);
    link->broken = !message && link->failure.kind != ERROR_TIMEOUT;
    return message;
}

Ipc__Answer *broker_link_ask(struct broker_link *link, const Ipc__Query *query, int *fd,
                             struct error *err)
{
    link->broken =
        link->broken || !channel_send(link->channel, &query->base, NULL, 0, &link->failure);
    /* No timeout here: the broker has one for everything that it waits on. */
    for (Ipc__ToWorker *message; (message = receive(link, fd, CHANNEL_FOREVER));) {
        if (message->body_case == IPC__TO_WORKER__BODY_ANSWER) {
            OWNED_MESSAGE(Ipc__Answer) answer = MOVE(message->answer);
            message_free(message);
            return !answer->error || wire_error_unpack(answer->error, err) ? MOVE(answer) : NULL;
        }
        g_queue_push_tail(&link->kept,
                          g_memdup2(&(struct notice){message, *fd}, sizeof(struct notice)));
        link->wake(link->context);
    }
    *err = link->failure;
    return NULL;
}

Ipc__Answer *broker_link_ask_for_file(struct broker_link *link, const Ipc__Query *query, int *fd,
                                      struct error *err)
{
    OWNED_MESSAGE(Ipc__Answer) answer = broker_link_ask(link, query, fd, err);
    /* A mapped file is kept open, and must leave room for a namer's channel and for memory maps. */
    if (*fd >= 0 && query->kind == IPC__QUERY__KIND__FILE && !io_has_spare_fds(3))
        fd_close(fd);
    if (answer && *fd < 0)
        error_set(err, ERROR_LIMIT, 0, NULL,
                  "pcd's worker has too many files open (its limit is `worker-files`)");
    return *fd >= 0 ? MOVE(answer) : NULL;
}

int broker_link_open(struct broker_link *link, const Ipc__Query *query, struct error *err)
{
    int fd = -1;
    message_free(broker_link_ask_for_file(link, query, &fd, err));
    return fd;
}

Ipc__ToWorker *broker_link_next_notice(struct broker_link *link, int *fd)
{
    g_autofree struct notice *kept = g_queue_pop_head(&link->kept);
    if (!kept)
        return receive(link, fd, 0);
    *fd = kept->fd;
    return kept->message;
}

bool broker_link_check(const struct broker_link *link, struct error *err)
{
    if (link->broken)
        *err = link->failure;
    return !link->broken;
}
