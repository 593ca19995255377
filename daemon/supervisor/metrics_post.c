#include "supervisor/metrics_post.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "ipc/child.h"
#include "ipc/sandbox.h"
#include "supervisor/listener.h"
#include "supervisor/resident.h"

enum {
    /* In /proc/PID/stat, from the state on: its own times, and those of the children it reaped. */
    FIRST_TIME_FIELD = 11,
    N_TIME_FIELDS = 4,
    FRESH_MS = 500,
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

static char *read_proc(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = io_read_text_at(AT_FDCWD, path);
    return text ? text : g_strdup("");
}

static void add_process(pid_t pid, Ipc__Footprint *sum)
{
    g_autofree char *stat = read_proc(pid, "stat");
    const char *name_end = strrchr(stat, ')');
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
    if (g_strv_length(fields) < FIRST_TIME_FIELD + N_TIME_FIELDS)
        return;
    sum->n_processes++;
    for (int i = 0; i < N_TIME_FIELDS; i++)
        sum->cpu_s += strtod(fields[FIRST_TIME_FIELD + i], NULL) / (double)sysconf(_SC_CLK_TCK);
    g_autofree char *rollup = read_proc(pid, "smaps_rollup");
    const char *share = strstr(rollup, "\nPss:");
    sum->memory_bytes += share ? strtoull(strchr(share, ':') + 1, NULL, 10) << 10 : 0;
}

static void measure(struct metrics_post *post)
{
    Ipc__Footprint sum = IPC__FOOTPRINT__INIT;
    g_autoptr(GArray) family = g_array_new(false, false, sizeof(pid_t));
    g_array_append_vals(family, &(pid_t){getpid()}, 1);
    for (guint i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        add_process(pid, &sum);
        g_autofree char *name = g_strdup_printf("task/%d/children", pid);
        g_autofree char *children = read_proc(pid, name);
        for (char *at = children; (pid = (pid_t)strtol(at, &at, 10)) > 0;)
            g_array_append_val(family, pid);
    }
    sum.cpu_s = MAX(sum.cpu_s, post->footprint.cpu_s); /* one may have been reaped meanwhile */
    post->footprint = sum;
    post->measured_ns = clock_now_ns();
}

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
    if (knock && clock_now_ns() - post->measured_ns > FRESH_MS * NS_PER_MS)
        measure(post);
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
