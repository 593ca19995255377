#include "supervisor/resident.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/owned.h"
#include "ipc/child.h"

#define FIRST_PAUSE_S 1.0
#define LONGEST_PAUSE_S 60.0

enum {
    EXIT_WAIT_MS = 3000
};

static void on_pause_over(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                          G_GNUC_UNUSED int events)
{
    resident_start(watcher->data);
}

static void try_later(struct resident *resident, const struct error *why)
{
    error_print(why, "pcd");
    bool has_lasted = ev_now(resident->loop) - resident->started > LONGEST_PAUSE_S;
    resident->pause_s =
        CLAMP(has_lasted ? 0 : 2 * resident->pause_s, FIRST_PAUSE_S, LONGEST_PAUSE_S);
    ev_timer_init(&resident->pause, on_pause_over, resident->pause_s, 0);
    ev_timer_start(resident->loop, &resident->pause);
}

static void on_resident_exit(struct ev_loop *loop, ev_child *watcher, G_GNUC_UNUSED int events)
{
    struct resident *resident = watcher->data;
    ev_child_stop(loop, watcher);
    struct error err;
    child_failed(resident->role, watcher->rstatus, &err);
    error_hint(&err, "it will be started again");
    try_later(resident, &err);
}

void resident_start(struct resident *resident)
{
    resident->exit.data = resident->pause.data = resident;
    resident->started = ev_now(resident->loop);
    struct error err;
    pid_t pid = resident->start(resident->context, &err);
    if (pid < 0) {
        try_later(resident, &err);
        return;
    }
    ev_child_init(&resident->exit, on_resident_exit, pid, 0);
    ev_child_start(resident->loop, &resident->exit);
}

void resident_stop(struct resident *resident)
{
    bool is_running = ev_is_active(&resident->exit) && !ev_is_pending(&resident->exit);
    ev_timer_stop(resident->loop, &resident->pause);
    ev_child_stop(resident->loop, &resident->exit);
    if (!is_running)
        return;
    kill(resident->exit.pid, SIGTERM);
    for (int ms = 0; ms < EXIT_WAIT_MS; ms++) {
        if (waitpid(resident->exit.pid, NULL, WNOHANG))
            return;
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    kill(resident->exit.pid, SIGKILL);
}
