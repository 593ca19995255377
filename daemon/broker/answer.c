#include "broker/answer.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/io.h"
#include "broker/procfs.h"

struct exchange {
    struct crew *crew;
    struct attachment *attachment;
    const Ipc__Query *query;
    int proc_fd; /* of the query's task if it belongs to the target, else -1 */
    Ipc__Answer answer;
    int fd;
};

static ProtobufCBinaryData bytes_of(char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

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
    x->answer.process_name = bytes_of(procfs_name(x->proc_fd, status.pid));
    x->answer.thread_name = bytes_of(procfs_name(x->proc_fd, status.tid));
    return true;
}

static bool answer_maps(struct exchange *x, struct error *err)
{
    return answer_thread(x, err) &&
           opened(x, procfs_open_private(x->proc_fd, "maps", O_RDONLY), "its memory map", err);
}

static bool answer_file(struct exchange *x, struct error *err)
{
    struct view_set *views = x->attachment ? attachment_views(x->attachment) : NULL;
    if (!views)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its container had already gone");
    x->fd = view_set_open(views, x->proc_fd, x->query, err);
    return x->fd >= 0;
}

/* Every 64-bit process has the same vDSO as we do. Its section headers come last. */
static bool answer_vdso(struct exchange *x, struct error *err)
{
    const Elf64_Ehdr *image = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    OWNED_FD fd = memfd_create("vdso", MFD_CLOEXEC);
    bool copied =
        image && fd >= 0 &&
        io_write_all(fd, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
    return opened(x, copied ? MOVE_FD(fd) : -1, "the vDSO", err);
}

/* The kernel decides whether to show addresses by who opens the file, not by who reads it. */
static bool answer_kallsyms(struct exchange *x, struct error *err)
{
    return opened(x, open("/proc/kallsyms", O_RDONLY | O_CLOEXEC), "/proc/kallsyms", err);
}

static bool answer_namer(struct exchange *x, struct error *err)
{
    x->fd = crew_start_namer(x->crew, err);
    return x->fd >= 0;
}

static bool answer_rejoin(struct exchange *x, G_GNUC_UNUSED struct error *err)
{
    if (x->proc_fd >= 0)
        attachment_rejoin(x->attachment, (pid_t)x->query->tid);
    return true;
}

static bool (*const answerers[])(struct exchange *x, struct error *err) = {
    [IPC__QUERY__KIND__THREAD] = answer_thread,     [IPC__QUERY__KIND__MAPS] = answer_maps,
    [IPC__QUERY__KIND__FILE] = answer_file,         [IPC__QUERY__KIND__VDSO] = answer_vdso,
    [IPC__QUERY__KIND__KALLSYMS] = answer_kallsyms, [IPC__QUERY__KIND__NAMER] = answer_namer,
    [IPC__QUERY__KIND__REJOIN] = answer_rejoin,
};

void answer_query(struct crew *crew, struct attachment *attachment, const Ipc__Query *query)
{
    size_t kind = query->kind;
    if (kind >= COUNT_OF(answerers) || !answerers[kind])
        return;
    OWNED_FD proc_fd = attachment ? procfs_open((pid_t)query->tid) : -1;
    if (proc_fd >= 0 && !target_holds(attachment_target(attachment), proc_fd))
        fd_close(&proc_fd);

    struct exchange x = {crew, attachment, query, proc_fd, IPC__ANSWER__INIT, -1};
    struct error err;
    if (!answerers[kind](&x, &err))
        x.answer.error = wire_error_pack(&err);
    Ipc__ToWorker message =
        WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_ANSWER, answer, &x.answer);
    crew_send(crew, &message, x.fd);

    fd_close(&x.fd);
    message_free(x.answer.error);
    g_free(x.answer.process_name.data);
    g_free(x.answer.thread_name.data);
}
