#include "supervisor/metrics_post.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "ipc/child.h"
#include "ipc/sandbox.h"
#include "supervisor/footprint.h"
#include "supervisor/listener.h"
#include "supervisor/resident.h"

enum {
    FRESH_MS = 500
};

struct metrics_post {
    struct resident resident;
    struct listener *listener;
    int gauges;
    char *limits;
    int channel;
    ev_io knocks;
    Ipc__Footprint footprint;
    uint64_t measured_ns;
};

static void hang_up(struct metrics_post *post)
{
    ev_io_stop(post->resident.loop, &post->knocks);
    fd_close(&post->channel);
}

static void on_knock(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct metrics_post *post = watcher->data;
    struct error err;
    OWNED_MESSAGE(Ipc__Knock) knock =
        channel_receive(post->channel, &ipc__knock__descriptor, NULL, 0, 0, &err);
    if (knock && clock_now_ns() - post->measured_ns > FRESH_MS * NS_PER_MS) {
        footprint_measure(&post->footprint);
        post->measured_ns = clock_now_ns();
    }
    if (!knock || !channel_send(post->channel, &post->footprint.base, NULL, 0, &err))
        hang_up(post);
}

static pid_t start_exporter(void *context, struct error *err)
{
    struct metrics_post *post = context;
    hang_up(post);
    OWNED_SOCKET_PAIR link = NO_SOCKET_PAIR;
    if (!socket_pair_open(&link, SOCK_SEQPACKET, err))
        return -1;
    post->channel = MOVE_FD(link.ours);
    fcntl(post->channel, F_SETFL, O_NONBLOCK);
    ev_io_init(&post->knocks, on_knock, post->channel, EV_READ);
    ev_io_start(post->resident.loop, &post->knocks);
    return child_start("exporter", post->limits,
                       (int[]){link.theirs, post->gauges, listener_fd(post->listener)}, 3, err);
}

/* In a child, so that the supervisor never loads an HTTP server. */
bool metrics_post_check(const Ipc__Config *config, struct error *err)
{
    if (!*config->metrics_address)
        return true;
    OWNED_SOCKET_PAIR link = NO_SOCKET_PAIR;
    if (!socket_pair_open(&link, SOCK_SEQPACKET, err))
        return false;
    pid_t pid = child_start("exporter-trial", NULL, &link.theirs, 1, err);
    fd_close(&link.theirs);
    return pid > 0 && child_await("exporter", pid, link.ours, err);
}

struct metrics_post *metrics_post_new(struct ev_loop *loop, const Ipc__Config *config, int gauges,
                                      struct error *err)
{
    struct address address;
    struct listener *listener = address_parse(config->metrics_address, &address, err)
                                    ? listener_new(&address, false, err)
                                    : NULL;
    if (!listener) {
        error_prefix(err, "[metrics]");
        return NULL;
    }
    /* Or the time of a worker that outlives its broker would be counted for no one. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct metrics_post *post = g_new(struct metrics_post, 1);
    *post = (struct metrics_post){
        {"exporter", start_exporter, post, .loop = loop},
        listener,
        gauges,
        sandbox_limits(config->limits->worker_memory_bytes, config->limits->worker_files),
        .channel = -1,
        .knocks.data = post,
        .footprint = IPC__FOOTPRINT__INIT,
    };
    resident_start(&post->resident);
    return post;
}

void metrics_post_free(struct metrics_post *post)
{
    if (!post)
        return;
    resident_stop(&post->resident);
    hang_up(post);
    listener_free(post->listener);
    g_free(post->limits);
    g_free(post);
}
