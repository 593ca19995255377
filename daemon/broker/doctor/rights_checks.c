/* rights_checks.c: what pcd and its caller are allowed. */
#include <errno.h>
#include <seccomp.h>
#include <sys/utsname.h>

#include "broker/call_trial.h"
#include "broker/doctor/checks.h"

struct verdict check_identity(const struct exam *exam)
{
    static const char *const places[] = {
        [PLACE_HOST] = "on the host",
        [PLACE_SERVICE] = "as a systemd service",
        [PLACE_CONTAINER] = "in a container",
    };
    struct utsname system = {0};
    uname(&system);
    return verdict(OK, NULL, "pcd " PCD_VERSION " runs %s, with uid %u%s, on Linux %s (%s)",
                   places[exam->standing.place], geteuid(),
                   exam->standing.in_user_namespace ? " of a user namespace" : "", system.release,
                   system.machine);
}

struct verdict check_access(const struct exam *exam)
{
    const Ipc__Grant *grant = exam->brief->grant;
    const char *level = grant->level >= IPC__LEVEL__LEVEL_PROBE   ? "probe"
                        : grant->level >= IPC__LEVEL__LEVEL_TRACE ? "trace"
                                                                  : "sample";
    if (scope_is_everything(exam->brief->scope))
        return verdict(OK, NULL, "you may profile whatever pcd can, at level %s", level);
    return verdict(OK, NULL, "you may profile %s, at level %s; checks of the host are left out",
                   grant->only_self ? "your own container" : "the containers in your scope", level);
}

static int load_a_filter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    return filter ? -seccomp_load(filter) : ENOMEM;
}

struct verdict check_seccomp(const struct exam *exam)
{
    if (exam->obstacle == OBSTACLE_SECCOMP)
        return exam_explain(exam, FAIL, "pcd is confined", OBSTACLE_SECCOMP, 0);
    if (call_trial(load_a_filter))
        return verdict(FAIL,
                       exam->standing.has_filter
                           ? "allow the calls seccomp and prctl in the filter that pcd runs under"
                           : "use a kernel built with CONFIG_SECCOMP_FILTER",
                       "pcd cannot load a seccomp filter, and does not record without its sandbox");
    return verdict(OK, NULL, "%s",
                   exam->standing.has_filter
                       ? "a filter confines pcd, but lets perf_event_open through"
                       : "pcd runs under no filter");
}

struct verdict check_paranoid(const struct exam *exam)
{
    if (exam->obstacle == OBSTACLE_NO_SUPPORT || exam->paranoid == PARANOID_UNKNOWN)
        return verdict(WARN, NULL, "kernel.perf_event_paranoid cannot be read");
    if (!exam_is_forbidden(exam, EVENT_ON_CGROUP))
        return verdict(OK, NULL, "it is %ld, which does not limit this pcd", exam->paranoid);
    if (exam->obstacle == OBSTACLE_PARANOID)
        return verdict(FAIL,
                       "to let every user sample their own processes, run "
                       "`sysctl kernel.perf_event_paranoid=2` as the host's root",
                       "it is %ld, which allows no events without privileges", exam->paranoid);
    g_autofree char *hint = standing_cure(&exam->standing, CAPABILITY(CAP_PERFMON));
    return verdict(
        WARN, hint, "it is %ld: without CAP_PERFMON, pcd gets at most %s", exam->paranoid,
        exam_is_forbidden(exam, EVENT_IN_KERNEL) ? "the user space of its own user's processes"
                                                 : "its own user's processes");
}

/* CAP_SYSLOG and CAP_IPC_LOCK are left to the checks that try what they are for. */
static const struct use {
    uint64_t capabilities;
    const char *purpose;
} uses[] = {
    {CAPABILITY(CAP_PERFMON), "sample other users' processes"},
    {CAPABILITY(CAP_SYS_PTRACE), "read their memory maps"},
    {CAPABILITY(CAP_DAC_READ_SEARCH), "open their programs"},
    {CAPABILITY(CAP_SYS_ADMIN), "enter mount namespaces"},
    {CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID), "run its parsers as another user"},
};

struct verdict check_capabilities(const struct exam *exam)
{
    uint64_t missing = 0;
    g_autoptr(GString) losses = g_string_new(NULL);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        uint64_t lacked = standing_lacks(&exam->standing, uses[i].capabilities);
        if (!lacked)
            continue;
        g_autofree char *names = standing_spell(lacked, "CAP_", ", ");
        g_string_append_printf(losses, "%s%s (%s)", missing ? "; " : "", uses[i].purpose, names);
        missing |= lacked;
    }
    if (!missing)
        return verdict(OK, NULL, "pcd has those that reach any process and its files");
    g_autofree char *hint = standing_cure(&exam->standing, missing);
    return verdict(WARN, hint, "pcd lacks the right to %s", losses->str);
}
