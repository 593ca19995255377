#include "namer/venture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    MAX_ANSWER_BYTES = 1 << 30,
    CHUNK_BYTES = 64 << 10,
    /* Not EXIT_SUCCESS, so that a library that exits is not taken for work that was done. */
    EXIT_FINISHED = 100,
};

size_t venture_memory_bytes(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
}

static bool filter_calls(void)
{
    static const int allowed[] = {
        SCMP_SYS(brk),        SCMP_SYS(clock_gettime), SCMP_SYS(close),   SCMP_SYS(exit_group),
        SCMP_SYS(fstat),      SCMP_SYS(futex),         SCMP_SYS(lseek),   SCMP_SYS(madvise),
        SCMP_SYS(mmap),       SCMP_SYS(mprotect),      SCMP_SYS(mremap),  SCMP_SYS(munmap),
        SCMP_SYS(newfstatat), SCMP_SYS(read),          SCMP_SYS(pread64), SCMP_SYS(sysinfo),
        SCMP_SYS(write),
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool ok = filter;
    for (size_t i = 0; ok && i < COUNT_OF(allowed); i++)
        ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0;
    ok = ok &&
         seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                          SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0)) == 0 &&
         seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                          SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)) ==
             0 &&
         seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok;
}

/* pcctl often runs as root, and a debug file may come from anyone. */
static bool confine(void)
{
    struct rlimit memory;
    if (getrlimit(RLIMIT_AS, &memory) < 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){0}) < 0)
        return false;
    memory.rlim_cur = memory.rlim_max = MIN(memory.rlim_cur, venture_memory_bytes());
    /* The sanitizers reserve terabytes of addresses, and make system calls of their own. */
    if (PCD_SANITIZED)
        return true;
    close(STDIN_FILENO);  /* the order, which could be written to */
    close(STDERR_FILENO); /* it may be a terminal */
    return setrlimit(RLIMIT_AS, &memory) == 0 && filter_calls();
}

static G_GNUC_NORETURN void be_child(const struct venture *venture, int answer_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dup2(answer_fd, STDOUT_FILENO) < 0 || !(venture->is_trusted || confine()))
        _exit(EXIT_FAILURE);
    venture->work(venture->context);
    _exit(EXIT_FINISHED);
}

static bool listen_to(int fd, unsigned patience_s, GByteArray *answer, struct error *err)
{
    while (answer->len < MAX_ANSWER_BYTES) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)patience_s * 1000) == 0)
            return error_set(err, ERROR_TIMEOUT, 0, NULL, "there was no progress for %u s",
                             patience_s);
        uint8_t chunk[CHUNK_BYTES];
        ssize_t count = read(fd, chunk, sizeof chunk);
        if (count <= 0)
            return true;
        g_byte_array_append(answer, chunk, (guint)count);
    }
    return error_set(err, ERROR_LIMIT, 0, NULL, "it has too much to say");
}

bool venture_run(const struct venture *venture, GByteArray *answer, struct error *err)
{
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    OWNED_FD from_child = ends[0];
    OWNED_FD to_parent = ends[1];
    if (child < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "no process could be started");
    if (!child)
        be_child(venture, to_parent);
    fd_close(&to_parent);
    bool has_ended = listen_to(from_child, venture->patience_s, answer, err);
    /* One that has exited keeps its status, and one that only closed the pipe is ended. */
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    if (!has_ended)
        return false;
    if (WIFSIGNALED(status))
        return error_set(err, ERROR_FAILED, 0, NULL, "its reader was ended by signal %d",
                         WTERMSIG(status));
    return WEXITSTATUS(status) == EXIT_FINISHED ||
           error_set(err, ERROR_FAILED, 0, NULL, "its reader exited with status %d",
                     WEXITSTATUS(status));
}
