/* snapshot.c: `pcctl snapshot`, which says what limits a container. */

#include "base/clock.h"
#include "base/sorted.h"
#include "commands/capture.h"
#include "commands/command.h"
#include "commands/next_step.h"
#include "commands/sampling_flags.h"
#include "commands/target_flags.h"
#include "export/output.h"
#include "snapshot/verdict.h"

#define EVENTS "minor-faults,major-faults,context-switches,{cycles,instructions}"

enum {
    DEFAULT_DURATION_S = 3,
    FREQUENCY_HZ = 99,
};

struct report {
    const struct profile_target *target;
    size_t host;
    Pcd__Vitals *vitals;
};

struct job {
    struct counts *counts;
    GArray *reports;
    bool may_trace; /* on every host */
};

static void clear_report(void *report)
{
    message_free(((struct report *)report)->vitals);
}

static bool hear(void *context, size_t host, const Pcd__Frame *frame, const struct loader *loader,
                 struct error *err)
{
    struct job *job = context;
    if (frame->body_case == PCD__FRAME__BODY_SEGMENT)
        job->may_trace &= frame->segment->may_trace;
    if (frame->body_case != PCD__FRAME__BODY_VITALS)
        return counts_add(job->counts, host, frame, loader, err);
    struct report report = {loader_target(loader, frame->vitals->target), host, NULL};
    if (!report.target)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "its vitals are of no target");
    report.vitals = message_copy(&frame->vitals->base);
    /* One that restarted is judged by its last run, but its counts are those of all. */
    for (guint i = job->reports->len; i-- > 0;) {
        const struct report *earlier = &g_array_index(job->reports, struct report, i);
        if (earlier->target == report.target) {
            report.vitals->watched_ns += earlier->vitals->watched_ns;
            g_array_remove_index(job->reports, i);
        }
    }
    g_array_append_val(job->reports, report);
    return true;
}

static void warn_of_memory(struct profile *profile, const struct findings *f)
{
    if (findings_are_near_memory_limit(f))
        profile_warnf(profile, "near_memory_limit",
                      "raise the limit, or find what grows with --mode memory",
                      "%s uses %.0f%% of its memory limit", f->target->name,
                      100 * f->vitals->memory_bytes / f->vitals->memory_limit_bytes);
}

static int by_cpu(const void *left, const void *right)
{
    return COMPARE((*(struct findings *const *)right)->used,
                   (*(struct findings *const *)left)->used);
}

static void write_findings(const struct job *job, const struct capture *capture, bool as_json,
                           GString *out)
{
    OWNED(function_table) functions = function_table_new(capture->profile);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)findings_free);
    for (guint i = 0; i < job->reports->len; i++) {
        const struct report *report = &g_array_index(job->reports, struct report, i);
        struct findings *f = findings_new(job->counts, functions, report->target, report->vitals);
        g_autofree char *program = next_step_program(&capture->endpoints[report->host]);
        g_autofree char *flags = next_step_target(capture, report->target);
        f->verdict = verdict_reach(f, program, flags, job->may_trace);
        g_ptr_array_add(all, f);
        warn_of_memory(capture->profile, f);
    }
    g_ptr_array_sort(all, by_cpu);
    (as_json ? findings_write_json : findings_write_text)(all, capture->profile, out);
}

static int take(const struct command_line *line, const Pcd__RecordRequest *request, bool as_json,
                struct error *err)
{
    OWNED(profile) profile = profile_new();
    OWNED(counts) counts = counts_new(profile, false);
    g_autoptr(GArray) reports = g_array_new(false, false, sizeof(struct report));
    g_array_set_clear_func(reports, clear_report);
    struct job job = {counts, reports, true};
    struct capture capture = {line->endpoints, line->n_endpoints, request,
                              .hear = hear,    .context = &job,   .profile = profile};
    bool is_whole = capture_run(&capture, err);
    if (!reports->len) {
        if (is_whole)
            error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps` lists the containers",
                      "no target was running");
        return exit_status_of(err);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    write_findings(&job, &capture, as_json, out);
    if (!output_print(out, err))
        return EXIT_FAILED;
    return is_whole ? EXIT_DONE : EXIT_CUT_SHORT;
}

static const struct flag time_flags[] = {
    {"duration", 'd', "T", "how long to watch (default: 3s)", sampling_flags_set_duration, 0},
    {0},
};

int command_snapshot(struct command_line *line, struct error *err)
{
    Pcd__Counting counting = PCD__COUNTING__INIT;
    counting.events = EVENTS;
    counting.with_samples = true;
    __attribute__((cleanup(target_flags_clear))) Pcd__RecordRequest request =
        PCD__RECORD_REQUEST__INIT;
    request.duration_ns = DEFAULT_DURATION_S * NS_PER_S;
    request.frequency_hz = FREQUENCY_HZ;
    request.counting = &counting;
    request.vitals = true;
    bool as_json = false;
    const struct flag_group groups[] = {
        {"Targets, which add up", target_flags, &request},
        {"Time", time_flags, &request},
        {"Output", json_flags, &as_json},
        {0},
    };
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->wants_help)
        return EXIT_DONE;
    return target_flags_check(line, &request, "look at", err) ? take(line, &request, as_json, err)
                                                              : EXIT_USAGE;
}
