/* main.c: decides which of pcd's processes this one is. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/owned.h"
#include "broker/broker.h"
#include "exporter/exporter.h"
#include "ipc/child.h"
#include "namer/namer.h"
#include "recaller/recaller.h"
#include "recorder/recorder.h"
#include "server/server.h"
#include "supervisor/supervisor.h"
#include "worker/worker.h"

static const struct role {
    const char *name;
    const char *title;
    bool (*run)(const char *argument, struct error *err);
} roles[] = {
    {"server", "pcd-server", server_run},       {"broker", "pcd-broker", broker_run},
    {"worker", "pcd-worker", worker_run},       {"namer", "pcd-namer", namer_run},
    {"recorder", "pcd-recorder", recorder_run}, {"recaller", "pcd-recaller", recaller_run},
    {"exporter", "pcd-exporter", exporter_run}, {"exporter-trial", "pcd-exporter", exporter_try},
};

/* A connection takes several descriptors, and events on threads two for each thread and CPU. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int run_role(const struct role *role, const char *argument)
{
    prctl(PR_SET_NAME, role->title);
    child_follow_parent();
    allow_all_descriptors();
    struct error err;
    /* A closed channel is how a child learns that it is no longer needed. */
    if (role->run(argument, &err) || err.kind == ERROR_CLOSED)
        return 0;
    error_print(&err, role->title);
    return 1;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; argc >= 3 && i < COUNT_OF(roles); i++)
        if (!strcmp(argv[1], CHILD_ROLE_FLAG) && !strcmp(argv[2], roles[i].name))
            return run_role(&roles[i], argv[3]);

    struct error err;
    if (supervisor_run(argc, argv, &err))
        return 0;
    error_print(&err, "pcd");
    return err.kind == ERROR_USAGE ? 2 : 1;
}
