#include "worker/runtimes/subject.h"

Ipc__Answer *subject_ask(struct subject *subject, Ipc__Query *query, int *fd, struct error *err)
{
    struct workshop *workshop = subject->workshop;
    query->target = subject->target;
    query->tid = subject->tid;
    OWNED_FD given = -1;
    OWNED_MESSAGE(Ipc__Answer) answer = NULL;
    /* The sampled thread may have exited, and so may the first. */
    for (int i = subject->tid == subject->pid; i < 2 && !answer; i++) {
        answer = fd ? broker_link_ask_for_file(workshop->broker, query, &given, err)
                    : broker_link_ask(workshop->broker, query, &given, err);
        query->tid = subject->pid;
    }
    if (!answer)
        return NULL;
    if ((answer->pid && answer->pid != subject->pid) ||
        drain_saw_exec(workshop->drain, subject->pid, subject->time_ns)) {
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
        return NULL;
    }
    if (fd)
        *fd = MOVE_FD(given);
    return MOVE(answer);
}

bool subject_open_memory(struct subject *subject, const char *language_title)
{
    if (subject->memory.fd >= 0)
        return true;
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__MEMORY;
    struct error err;
    int fd = -1;
    OWNED_MESSAGE(Ipc__Answer) answer = subject_ask(subject, &query, &fd, &err);
    if (answer) {
        subject->memory = target_memory_over(subject->workshop->cache, fd);
        subject->memory.sampled_ns = subject->time_ns;
    } else if (err.kind != ERROR_NOT_FOUND) {
        workshop_warn(subject->workshop, err.hint, "%s frames are missing: %s", language_title,
                      err.cause);
    }
    return answer;
}
