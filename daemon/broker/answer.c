#include "broker/answer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "broker/procfs.h"
#include "broker/vdso.h"
#include "ipc/bounds.h"
#include "ipc/live_python.h"
#include "symbols/debug_link.h"

struct exchange {
    const struct rig *rig;
    struct attachment *attachment;
    struct view_set *views; /* the attachment's, or NULL */
    const Ipc__Query *query;
    int proc_fd; /* of the query's task if it belongs to the target, else -1 */
    Ipc__Answer answer;
    int fd;
};

static bool opened(struct exchange *x, int fd, const char *what, struct error *err)
{
    x->fd = fd;
    return fd >= 0 || error_set(err, errno == EACCES ? ERROR_DENIED : ERROR_FAILED, errno, NULL,
                                "pcd cannot open %s", what);
}

static bool answer_thread(struct exchange *x, struct error *err)
{
    struct task_status status;
    if (!procfs_status(x->proc_fd, &status))
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "the target has no such thread");
    x->answer.pid = (uint32_t)status.pid;
    x->answer.container_pid = (uint32_t)status.inner_pid;
    x->answer.process_name = message_bytes(procfs_name(x->proc_fd, status.pid));
    x->answer.thread_name = message_bytes(procfs_name(x->proc_fd, status.tid));
    return true;
}

static bool answer_maps(struct exchange *x, struct error *err)
{
    return answer_thread(x, err) &&
           opened(x, procfs_open_private(x->proc_fd, "maps", O_RDONLY), "its memory map", err);
}

static bool answer_program(struct exchange *x, struct error *err)
{
    struct task_stat stat;
    if (procfs_stat(x->proc_fd, &stat))
        x->answer.program = live_program_key(stat.start_stack, stat.end_code);
    return answer_thread(x, err);
}

static bool answer_memory(struct exchange *x, struct error *err)
{
    if (!answer_thread(x, err))
        return false;
    x->fd = procfs_open_private(x->proc_fd, "mem", O_RDONLY);
    if (x->fd >= 0)
        return true;
    if (errno == ENOENT || errno == ESRCH)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
    return error_set(err, ERROR_DENIED, errno, "run pcd as root, with CAP_SYS_PTRACE",
                     "pcd cannot read the process's memory");
}

static bool answer_file(struct exchange *x, struct error *err)
{
    if (!x->views)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its container had already gone");
    x->fd = view_set_open(x->views, x->proc_fd, x->query, &x->answer, err);
    return x->fd >= 0;
}

static bool answer_perf_map(struct exchange *x, struct error *err)
{
    if (!x->views || x->proc_fd < 0)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
    return answer_file(x, err);
}

static bool search(struct exchange *x, int proc_fd, const Ipc__Query *wanted, struct error *err)
{
    struct file_view *view = x->views ? view_set_find(x->views, x->query->view) : NULL;
    if (!view)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its container had already gone");
    x->fd = file_view_search(view, proc_fd, wanted, &x->answer, err);
    return x->fd >= 0;
}

static bool answer_debug_file(struct exchange *x, struct error *err)
{
    return search(x, x->proc_fd, x->query, err);
}

static bool is_debug_path(const char *path)
{
    return !strstr(path, "/..") && (g_str_has_prefix(path, DEBUG_LINK_ROOT "/.dwz/") ||
                                    (g_str_has_prefix(path, DEBUG_LINK_ROOT "/.build-id/") &&
                                     g_str_has_suffix(path, ".debug")));
}

static bool answer_host_debug_file(struct exchange *x, struct error *err)
{
    ProtobufCBinaryData places[LIMIT_PLACES] = {0};
    Ipc__Query wanted = *x->query;
    wanted.places = places;
    wanted.n_places = 0;
    for (size_t i = 0; i < MIN(x->query->n_places, LIMIT_PLACES); i++) {
        const ProtobufCBinaryData *place = &x->query->places[i];
        g_autofree char *path = g_strndup(place->len ? (const char *)place->data : "", place->len);
        if (is_debug_path(path) && access(path, F_OK) == 0) {
            places[i] = *place;
            wanted.n_places = i + 1;
        }
    }
    if (!wanted.n_places)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "there is no such file");
    return search(x, x->proc_fd, &wanted, err);
}

static bool answer_os_release(struct exchange *x, struct error *err)
{
    ProtobufCBinaryData places[] = {message_bytes("/etc/os-release"),
                                    message_bytes("/usr/lib/os-release")};
    Ipc__Query wanted = *x->query;
    wanted.places = places;
    wanted.n_places = COUNT_OF(places);
    return search(x, -1, &wanted, err);
}

static bool answer_vdso(struct exchange *x, struct error *err)
{
    x->fd = vdso_copy_own(err);
    return x->fd >= 0;
}

static bool answer_task_vdso(struct exchange *x, struct error *err)
{
    x->fd = vdso_copy_of(x->proc_fd, err);
    return x->fd >= 0;
}

/* The kernel decides whether to show addresses by who opens the file, not by who reads it. */
static bool answer_kallsyms(struct exchange *x, struct error *err)
{
    return opened(x, open("/proc/kallsyms", O_RDONLY | O_CLOEXEC), "/proc/kallsyms", err);
}

static bool answer_namer(struct exchange *x, struct error *err)
{
    x->fd = crew_start_namer(x->rig->crew, err);
    return x->fd >= 0;
}

static bool answer_rejoin(struct exchange *x, G_GNUC_UNUSED struct error *err)
{
    if (x->proc_fd >= 0)
        attachment_rejoin(x->attachment, (pid_t)x->query->tid);
    return true;
}

static bool refuse(struct error *err)
{
    return error_set(err, ERROR_CLOSED, 0, NULL, "the recording has no use for that");
}

static bool answer_look(struct exchange *x, struct error *err)
{
    if (!x->rig->plan->mode->follows_waits)
        return refuse(err);
    return opened(x, tracer_open_look(x->rig->tracer), "its list of threads", err);
}

static bool answer_neighbour(struct exchange *x, struct error *err)
{
    if (!x->rig->plan->mode->follows_waits)
        return refuse(err);
    x->answer.process_name = message_bytes(neighbours_name(x->rig->neighbours, x->query->cgroup));
    return true;
}

static bool answer_pagemap(struct exchange *x, struct error *err)
{
    if (x->rig->plan->mode->kind != MODE_MEMORY)
        return refuse(err);
    return answer_thread(x, err) &&
           opened(x, procfs_open_private(x->proc_fd, "pagemap", O_RDONLY), "its page map", err);
}

static bool answer_probe(struct exchange *x, struct error *err)
{
    if (!x->rig->probes)
        return refuse(err);
    Ipc__Query mapping = *x->query;
    mapping.kind = IPC__QUERY__KIND__FILE;
    if (x->proc_fd < 0 || !x->views)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
    OWNED_FD file = view_set_open(x->views, x->proc_fd, &mapping, &x->answer, err);
    if (file < 0)
        return false;
    const struct target *target = attachment_target(x->attachment);
    struct probe_order order = {x->query, x->proc_fd, file,
                                target->kind == PCD__TARGET__KIND__THREAD ? target->task : 0};
    return probes_attach(x->rig->probes, &order, err);
}

static bool answer_nothing(G_GNUC_UNUSED struct exchange *x, G_GNUC_UNUSED struct error *err)
{
    return true;
}

static bool (*const answerers[])(struct exchange *x, struct error *err) = {
    [IPC__QUERY__KIND__THREAD] = answer_thread,
    [IPC__QUERY__KIND__MAPS] = answer_maps,
    [IPC__QUERY__KIND__FILE] = answer_file,
    [IPC__QUERY__KIND__VDSO] = answer_vdso,
    [IPC__QUERY__KIND__KALLSYMS] = answer_kallsyms,
    [IPC__QUERY__KIND__NAMER] = answer_namer,
    [IPC__QUERY__KIND__REJOIN] = answer_rejoin,
    [IPC__QUERY__KIND__TASK_VDSO] = answer_task_vdso,
    [IPC__QUERY__KIND__DEBUG_FILE] = answer_debug_file,
    [IPC__QUERY__KIND__HOST_DEBUG_FILE] = answer_host_debug_file,
    [IPC__QUERY__KIND__OS_RELEASE] = answer_os_release,
    [IPC__QUERY__KIND__PROGRAM] = answer_program,
    [IPC__QUERY__KIND__MEMORY] = answer_memory,
    [IPC__QUERY__KIND__PERF_MAP] = answer_perf_map,
    [IPC__QUERY__KIND__LOOK] = answer_look,
    [IPC__QUERY__KIND__NEIGHBOUR] = answer_neighbour,
    [IPC__QUERY__KIND__PAGEMAP] = answer_pagemap,
    [IPC__QUERY__KIND__PROBE] = answer_probe,
    [IPC__QUERY__KIND__BEGUN] = answer_nothing,
};

void answer_query(const struct rig *rig, struct attachment *attachment, const Ipc__Query *query)
{
    size_t kind = query->kind;
    if (kind >= COUNT_OF(answerers) || !answerers[kind])
        return;
    OWNED_FD proc_fd =
        attachment ? target_open_task(attachment_target(attachment), (pid_t)query->tid) : -1;

    struct view_set *views = attachment ? attachment_views(attachment) : NULL;
    struct exchange x = {rig, attachment, views, query, proc_fd, IPC__ANSWER__INIT, -1};
    struct error err;
    if (!answerers[kind](&x, &err))
        x.answer.error = wire_error_pack(&err);
    Ipc__ToWorker message =
        WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_ANSWER, answer, &x.answer);
    crew_send(rig->crew, &message, x.fd);

    fd_close(&x.fd);
    message_free(x.answer.error);
    g_free(x.answer.process_name.data);
    g_free(x.answer.thread_name.data);
}
