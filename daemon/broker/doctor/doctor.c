#include "broker/doctor/doctor.h"

#include <errno.h>

#include "base/io.h"
#include "broker/doctor/checks.h"

enum condition {
    NEEDS_EVENTS = 1, /* left out when there are none, so that the one cause stands out */
    /* A caller with a narrow scope is not told how pcd is confined, and cannot make it spend
     * memory or load a program. */
    NEEDS_WHOLE_HOST = 2,
    NEEDS_TRACE = 4,
};

static const struct check {
    const char *id;
    check_fn *run;
    unsigned conditions;
} checks[] = {
    {"pcd", check_identity, NEEDS_WHOLE_HOST},
    {"access", check_access, 0},
    {"seccomp", check_seccomp, NEEDS_WHOLE_HOST},
    {"perf_events", check_perf_events, 0},
    {"perf_event_paranoid", check_paranoid, NEEDS_WHOLE_HOST},
    {"capabilities", check_capabilities, NEEDS_WHOLE_HOST},
    {"kernel_sampling", check_kernel_sampling, NEEDS_EVENTS},
    {"cgroups", check_cgroups, NEEDS_WHOLE_HOST},
    {"cgroup_events", check_cgroup_events, NEEDS_EVENTS | NEEDS_WHOLE_HOST},
    {"locked_memory", check_locked_memory, NEEDS_EVENTS | NEEDS_WHOLE_HOST},
    {"sample_rate", check_sample_rate, NEEDS_EVENTS},
    {"pmu", check_pmu, NEEDS_EVENTS},
    {"tracefs", check_tracefs, NEEDS_EVENTS | NEEDS_WHOLE_HOST | NEEDS_TRACE},
    {"kernel_symbols", check_kernel_symbols, NEEDS_WHOLE_HOST},
    {"bpf", check_bpf, NEEDS_WHOLE_HOST},
    {"engine", check_engine, 0},
};

static unsigned conditions_met(const struct exam *exam)
{
    return (exam->plan ? NEEDS_EVENTS : 0) |
           (scope_is_everything(exam->brief->scope) ? NEEDS_WHOLE_HOST : 0) |
           (exam->brief->grant->level >= IPC__LEVEL__LEVEL_TRACE ? NEEDS_TRACE : 0);
}

static bool send_frame(int stream, const Pcd__Frame *frame, struct error *err)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    frame_append(out, &frame->base);
    return io_write_all(stream, out->data, out->len) ||
           error_set(err, ERROR_CLOSED, errno, NULL, "the client has gone");
}

static bool run_check(const struct check *check, const struct exam *exam, struct error *err)
{
    struct verdict found = check->run(exam);
    g_autofree char *message = g_utf8_make_valid(found.message, -1);
    g_autofree char *hint = g_utf8_make_valid(found.hint ? found.hint : "", -1);
    g_free(found.message);
    g_free(found.hint);

    Pcd__Check result = PCD__CHECK__INIT;
    result.id = (char *)check->id;
    result.status = found.status;
    result.message = message;
    result.hint = hint;
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_CHECK, check, &result);
    return send_frame(exam->brief->stream, &frame, err);
}

bool doctor_run(const struct brief *brief, struct error *err)
{
    OWNED(exam) exam = exam_new(brief);
    unsigned unmet = ~conditions_met(exam);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (!(checks[i].conditions & unmet) && !run_check(&checks[i], exam, err))
            return false;
    Pcd__End end = PCD__END__INIT;
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_END, end, &end);
    return send_frame(brief->stream, &frame, err);
}
