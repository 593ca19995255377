#include "broker/doctor/exam.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "broker/call_trial.h"
#include "broker/procfs.h"

/* The kernel rejects unknown flags before it asks who is calling. Any other answer is a filter's.
 */
static int call_with_unknown_flags(void)
{
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 ? errno : 0;
}

static enum obstacle try_the_call(const struct exam *exam)
{
    int answer = call_trial(call_with_unknown_flags);
    /* A filter may answer ENOSYS too, but only a kernel with perf events has the setting. */
    if (answer == ENOSYS && (exam->paranoid == PARANOID_UNKNOWN || !exam->standing.has_filter))
        return OBSTACLE_NO_SUPPORT;
    bool is_refusal =
        answer == CALL_KILLED || answer == EPERM || answer == EACCES || answer == ENOSYS;
    return is_refusal && exam->standing.has_filter ? OBSTACLE_SECCOMP : OBSTACLE_NONE;
}

struct exam *exam_new(const struct brief *brief)
{
    struct exam *exam = g_new0(struct exam, 1);
    exam->brief = brief;
    exam->standing = standing_read();
    exam->paranoid = procfs_sysctl("perf_event_paranoid", PARANOID_UNKNOWN);
    exam->obstacle = try_the_call(exam);
    if (exam->obstacle)
        return exam;
    /* A plan opens its events on the broker itself, and never enables them. */
    exam->plan =
        plan_new(&(Pcd__RecordRequest)PCD__RECORD_REQUEST__INIT, brief->grant, &exam->failure);
    if (!exam->plan)
        exam->obstacle = exam_diagnose(exam, EVENT_IN_USER_SPACE, exam->failure.os_errno);
    return exam;
}

void exam_free(struct exam *exam)
{
    if (!exam)
        return;
    plan_free(exam->plan);
    g_free(exam);
}

/* Levels above 2 are Debian's and Ubuntu's, and some of their kernels ask for the older one. */
static uint64_t capability_for_events(const struct exam *exam)
{
    bool is_shut_out = exam->paranoid > EVENT_IN_USER_SPACE && !exam->plan;
    return CAPABILITY(is_shut_out ? CAP_SYS_ADMIN : CAP_PERFMON);
}

bool exam_is_forbidden(const struct exam *exam, enum event_kind kind)
{
    return exam->paranoid > (long)kind &&
           standing_lacks(&exam->standing, capability_for_events(exam));
}

enum obstacle exam_diagnose(const struct exam *exam, enum event_kind kind, int os_errno)
{
    if ((os_errno != EACCES && os_errno != EPERM) || exam->paranoid == PARANOID_UNKNOWN)
        return OBSTACLE_OTHER;
    return exam_is_forbidden(exam, kind) ? OBSTACLE_PARANOID : OBSTACLE_SECURITY_MODULE;
}

struct verdict verdict(Pcd__Check__Status status, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return (struct verdict){status, message, g_strdup(hint)};
}

static char *cure_filter(const struct standing *standing)
{
    if (standing->place == PLACE_SERVICE)
        return g_strdup("add `SystemCallFilter=perf_event_open` under [Service] with "
                        "`systemctl edit pcd`, and restart pcd");
    if (standing->place == PLACE_HOST)
        return g_strdup("start pcd outside that sandbox, or allow perf_event_open in its filter");
    if (!standing_lacks(standing, CAPABILITY(CAP_SYS_ADMIN)))
        return g_strdup("allow perf_event_open in the container's seccomp profile, or start it "
                        "with `--security-opt seccomp=unconfined`");
    g_autofree char *grant = standing_cure(standing, CAPABILITY(CAP_SYS_ADMIN));
    return g_strconcat(grant, ", with which the default seccomp profile allows the call", NULL);
}

struct verdict exam_explain(const struct exam *exam, Pcd__Check__Status status, const char *loss,
                            enum obstacle obstacle, int os_errno)
{
    g_autofree char *hint = NULL;
    switch (obstacle) {
    case OBSTACLE_NO_SUPPORT:
        return verdict(
            status, "use a kernel built with CONFIG_PERF_EVENTS; a sandbox such as gVisor has none",
            "%s: this kernel has no perf events", loss);
    case OBSTACLE_SECCOMP:
        hint = cure_filter(&exam->standing);
        return verdict(status, hint, "%s: a seccomp filter blocks perf_event_open", loss);
    case OBSTACLE_PARANOID: {
        g_autofree char *name = standing_spell(capability_for_events(exam), "CAP_", "");
        hint = standing_cure(&exam->standing, capability_for_events(exam));
        return verdict(status, hint, "%s: kernel.perf_event_paranoid is %ld, and pcd lacks %s",
                       loss, exam->paranoid, name);
    }
    case OBSTACLE_SECURITY_MODULE:
        return verdict(status,
                       "`dmesg` or the audit log should name the SELinux, AppArmor or lockdown "
                       "rule that refuses it",
                       "%s: pcd has the rights, so a security module is the likely cause", loss);
    default:
        return verdict(status, NULL, "%s: %s", loss, strerror(os_errno));
    }
}
