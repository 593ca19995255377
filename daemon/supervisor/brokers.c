#include "supervisor/brokers.h"

#include <signal.h>
#include <sys/wait.h>

#include "ipc/child.h"

#define GRACE_S 2.0

struct brokers {
    struct ev_loop *loop;
    GHashTable *by_job;
};

/* It is listed until it has been reaped, so its PID is still its own. */
struct broker {
    struct brokers *all;
    uint64_t job;
    ev_child exit;
    ev_timer grace;
};

static void free_broker(void *element)
{
    struct broker *broker = element;
    ev_child_stop(broker->all->loop, &broker->exit);
    ev_timer_stop(broker->all->loop, &broker->grace);
    g_free(broker);
}

struct brokers *brokers_new(struct ev_loop *loop)
{
    struct brokers *brokers = g_new(struct brokers, 1);
    brokers->loop = loop;
    brokers->by_job = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_broker);
    return brokers;
}

void brokers_free(struct brokers *brokers)
{
    if (!brokers)
        return;
    g_hash_table_unref(brokers->by_job);
    g_free(brokers);
}

static void on_broker_exit(G_GNUC_UNUSED struct ev_loop *loop, ev_child *watcher,
                           G_GNUC_UNUSED int events)
{
    struct broker *broker = watcher->data;
    struct error err;
    /* It prints its own failures. */
    if (WIFSIGNALED(watcher->rstatus) && !child_failed("broker", watcher->rstatus, &err)) {
        *err.hint = '\0';
        error_print(&err, "pcd");
    }
    g_hash_table_remove(broker->all->by_job, &broker->job);
}

static void on_grace_over(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                          G_GNUC_UNUSED int events)
{
    const struct broker *broker = watcher->data;
    if (!ev_is_pending(&broker->exit))
        kill(broker->exit.pid, SIGKILL);
}

bool brokers_start(struct brokers *brokers, uint64_t job, const char *engines, const int fds[4],
                   struct error *err)
{
    pid_t pid = child_start("broker", engines, fds, fds[3] < 0 ? 3 : 4, err);
    if (pid < 0)
        return false;
    struct broker *broker = g_new(struct broker, 1);
    *broker = (struct broker){brokers, job, .exit.data = broker, .grace.data = broker};
    ev_child_init(&broker->exit, on_broker_exit, pid, 0);
    ev_timer_init(&broker->grace, on_grace_over, GRACE_S, 0);
    ev_set_priority(&broker->grace, EV_MINPRI);
    ev_child_start(brokers->loop, &broker->exit);
    g_hash_table_replace(brokers->by_job, &broker->job, broker);
    return true;
}

void brokers_dismiss(struct brokers *brokers, uint64_t job)
{
    struct broker *broker = g_hash_table_lookup(brokers->by_job, &job);
    if (broker)
        ev_timer_start(brokers->loop, &broker->grace);
}
