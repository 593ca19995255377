#include "ipc/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/owned.h"
#include "ipc/child.h"

enum {
    NOBODY = 65534
};

uid_t sandbox_user(void)
{
    if (geteuid() != 0)
        return geteuid();
    const struct passwd *user = getpwnam("pcd");
    return user ? user->pw_uid : NOBODY;
}

/* Failure leaves us as the caller, as it must in a user namespace that maps only root. */
static void leave_root(void)
{
    uid_t uid = sandbox_user();
    /* Never group pcd, whose members may use the daemon's socket. */
    gid_t gid = NOBODY;
    if (cap_setgroups(gid, 1, &gid) == 0)
        cap_setuid(uid);
}

bool sandbox_drop_privileges(struct error *err)
{
    if (geteuid() == 0)
        leave_root();
    cap_set_mode(CAP_MODE_NOPRIV); /* empties the bounding set too, where we may */

    cap_t none = cap_init();
    bool dropped = none && cap_set_proc(none) == 0;
    cap_free(none);
    /* Not dumpable, so that others of the same user cannot reach our descriptors. The leak
     * checker has to trace its own process. */
    if (!dropped || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_DUMPABLE, PCD_SANITIZED) < 0 || chdir("/") < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "cannot give up privileges");
    child_follow_parent();
    return true;
}

static bool set_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, most);
    return setrlimit(resource, &limit) == 0;
}

static const int allowed_calls[] = {
    SCMP_SYS(brk),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(close),
    SCMP_SYS(dup),
    SCMP_SYS(eventfd2),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    SCMP_SYS(fstat),
    SCMP_SYS(futex),
    SCMP_SYS(getpid),
    SCMP_SYS(getrandom),
    SCMP_SYS(gettid),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(lseek),
    SCMP_SYS(madvise),
    SCMP_SYS(mremap),
    SCMP_SYS(munmap),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(pread64),
    SCMP_SYS(read),
    SCMP_SYS(recvmsg),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(rseq),
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sched_yield),
    SCMP_SYS(sendmsg),
    SCMP_SYS(sysinfo),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(write),
    SCMP_SYS(writev),
};

static const struct {
    enum sandbox_leave leave;
    int call;
} further_calls[] = {
    {SANDBOX_READS_FILES, SCMP_SYS(getdents64)}, {SANDBOX_READS_FILES, SCMP_SYS(newfstatat)},
    {SANDBOX_KEEPS_FILES, SCMP_SYS(openat)},     {SANDBOX_KEEPS_FILES, SCMP_SYS(fdatasync)},
    {SANDBOX_KEEPS_FILES, SCMP_SYS(ftruncate)},  {SANDBOX_KEEPS_FILES, SCMP_SYS(renameat)},
    {SANDBOX_KEEPS_FILES, SCMP_SYS(socketpair)}, {SANDBOX_KEEPS_FILES, SCMP_SYS(unlinkat)},
    {SANDBOX_ACCEPTS, SCMP_SYS(accept4)},        {SANDBOX_ACCEPTS, SCMP_SYS(getsockname)},
    {SANDBOX_ACCEPTS, SCMP_SYS(getsockopt)},     {SANDBOX_ACCEPTS, SCMP_SYS(recvfrom)},
    {SANDBOX_ACCEPTS, SCMP_SYS(sendto)},         {SANDBOX_ACCEPTS, SCMP_SYS(setsockopt)},
    {SANDBOX_ACCEPTS, SCMP_SYS(shutdown)},
};

static bool add_leave(scmp_filter_ctx filter, unsigned leave)
{
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(further_calls); i++)
        if (leave & further_calls[i].leave)
            ok &= seccomp_rule_add(filter, SCMP_ACT_ALLOW, further_calls[i].call, 0) == 0;
    if (leave == SANDBOX_READS_FILES)
        ok &= seccomp_rule_add(
                  filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                  SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)) == 0;
    return ok;
}

static bool add_rules(scmp_filter_ctx filter)
{
    const struct {
        int call;
        struct scmp_arg_cmp condition;
    } conditional[] = {
        {SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0)},
        {SCMP_SYS(mprotect), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0)},
        {SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)},
        {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0)},
        {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_SETFD, 0)},
        {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFL, 0)},
        {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_SETFL, 0)},
        {SCMP_SYS(newfstatat), SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH, 0)},      /* glibc's fstat */
        {SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0)}, /* abort */
    };
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(allowed_calls); i++)
        ok &= seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0) == 0;
    for (size_t i = 0; i < COUNT_OF(conditional); i++)
        ok &= seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, conditional[i].call, 1,
                                     &conditional[i].condition) == 0;
    /* A filter cannot see clone3's flags. This answer sends glibc back to clone. */
    return ok && seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) == 0;
}

static bool filter_calls(unsigned leave, struct error *err)
{
    /* Refused, not killed: libc probes files such as /proc/sys/vm/overcommit_memory by itself. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool loaded =
        filter && add_rules(filter) && add_leave(filter, leave) && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return loaded || error_set(err, ERROR_FAILED, 0, "pcd needs a kernel with seccomp filters",
                               "cannot load the seccomp filter");
}

char *sandbox_limits(uint64_t memory_bytes, uint64_t n_files)
{
    return g_strdup_printf("%" PRIu64 " %" PRIu64, memory_bytes, n_files);
}

size_t sandbox_memory_bytes(const char *limits)
{
    return strtoull(limits ? limits : "", NULL, 10);
}

bool sandbox_enter(const char *limits, unsigned leave, struct error *err)
{
    char *rest = NULL;
    rlim_t memory_bytes = strtoull(limits ? limits : "", &rest, 10);
    rlim_t n_files = strtoull(rest, NULL, 10);
    if (!sandbox_drop_privileges(err))
        return false;
    /* The sanitizers reserve terabytes of addresses, and make system calls of their own. */
    if (!set_limit(RLIMIT_CORE, 0) || !set_limit(RLIMIT_NOFILE, n_files) ||
        !(PCD_SANITIZED || set_limit(RLIMIT_AS, memory_bytes)))
        return error_set(err, ERROR_FAILED, errno, NULL, "cannot set resource limits");
    return PCD_SANITIZED || filter_calls(leave, err);
}
