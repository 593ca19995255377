/* stat.c: `pcctl stat`, which counts events. */
#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "commands/capture.h"
#include "commands/command.h"
#include "commands/command_flags.h"
#include "commands/counting_flags.h"
#include "commands/sampling_flags.h"
#include "commands/target_flags.h"
#include "counts/formulas.h"
#include "counts/sheet_json.h"
#include "counts/sheet_text.h"
#include "export/output.h"

enum {
    DEFAULT_DURATION_S = 10,
    INTERVALS_PER_HEADING = 25,
};

struct job {
    struct capture capture;
    struct counting_choices choices;
    struct counts *counts;
    struct output *output; /* NULL for a command with no -o */
    GString *document;     /* what is yet to be written to it */
    json_t *intervals;
    unsigned n_intervals;
    uint64_t interval_start_ns[MAX_HOSTS];
    bool reader_has_gone;
};

static void job_clear(struct job *job)
{
    counts_free(job->counts);
    profile_free(job->capture.profile);
    output_free(job->output);
    g_string_free(job->document, true);
    json_decref(job->intervals);
}

/* Text is data unless the data goes elsewhere. Then it is shown on standard error. */
static void put_text(struct job *job, const GString *text)
{
    bool is_data = job->output && !job->choices.as_json;
    if (is_data && !output_is_file(job->output)) {
        job->reader_has_gone |= !output_write(job->output, text, &(struct error){0});
        return;
    }
    if (is_data)
        g_string_append(job->document, text->str);
    if (!job->output || output_is_file(job->output))
        fputs(text->str, stderr);
}

static void end_interval(struct job *job, size_t index, const char *host, uint64_t end_ns)
{
    OWNED(sheet) sheet = sheet_new_recent(job->counts, job->choices.breakdown, host,
                                          clock_since(job->interval_start_ns[index], end_ns));
    job->interval_start_ns[index] = end_ns;
    counts_forget_recent(job->counts, host);
    if (job->choices.as_json)
        json_array_append_new(job->intervals, sheet_json_interval(sheet, host, end_ns));
    g_autoptr(GString) text = g_string_new(NULL);
    sheet_text_interval(sheet, job->capture.n_endpoints > 1 ? host : NULL, end_ns,
                        job->n_intervals++ % INTERVALS_PER_HEADING == 0, text);
    put_text(job, text);
}

static bool hear(void *context, size_t host, const Pcd__Frame *frame, const struct loader *loader,
                 struct error *err)
{
    struct job *job = context;
    if (!job->choices.counting.interval_ns || !loader_host(loader))
        return counts_add(job->counts, host, frame, loader, err);
    if (frame->body_case == PCD__FRAME__BODY_INTERVAL_END_NS)
        end_interval(job, host, loader_host(loader), frame->interval_end_ns);
    if (frame->body_case == PCD__FRAME__BODY_END)
        end_interval(job, host, loader_host(loader), frame->end->time_ns);
    return counts_add(job->counts, host, frame, loader, err);
}

static bool has_a_reader(void *job)
{
    return !((struct job *)job)->reader_has_gone;
}

static void warn_of_gaps(const struct sheet *sheet, struct profile *profile)
{
    for (size_t i = 0; i < sheet->n_counters && sheet->counts->targets->len; i++) {
        const char *event = counts_counter(sheet->counts, i)->event;
        if (sheet->total[i].state == FIGURE_LOST_COUNTER)
            profile_warnf(profile, "lost_counter", "pin fewer events, or leave out :D",
                          "%s is pinned, and stopped when it found no free counter", event);
        if (sheet->total[i].state == FIGURE_NOT_COUNTED)
            profile_warnf(
                profile, "not_counted",
                "count for longer, or fewer events; kernel.nmi_watchdog holds a counter too",
                "%s never got its turn on a counter", event);
    }
    g_autoptr(GArray) shares = formulas_topdown(sheet);
    for (guint i = 0; i < shares->len; i++)
        if (g_array_index(shares, struct topdown, i).is_implausible)
            profile_warn(profile, "implausible_topdown",
                         "the top-down counters contradict each other, so no shares are given", "");
}

static bool write_results(struct job *job, struct error *err)
{
    OWNED(sheet) sheet = sheet_new(job->counts, job->choices.breakdown);
    warn_of_gaps(sheet, job->capture.profile);
    g_autoptr(GString) text = g_string_new(job->n_intervals ? "\n" : "");
    sheet_text(sheet, text);
    if (job->choices.as_json)
        json_append(sheet_json(sheet, job->intervals), JSON_INDENT(2), job->document);
    put_text(job, text);
    return !job->output || output_write(job->output, job->document, err) || err->os_errno == EPIPE;
}

static bool open_output(struct job *job, bool has_command, struct error *err)
{
    const char *path = job->choices.path;
    job->choices.as_json |= path && g_str_has_suffix(path, ".json");
    if (has_command && (path ? g_str_equal(path, "-") : job->choices.as_json))
        return command_flags_refuse_stdout(err);
    if (path || !has_command)
        job->output = output_new(path ? path : "-", format_by_name("text", err), false, err);
    return job->output || (has_command && !path);
}

static int count_with(struct command_line *line, Pcd__Command *command, int *command_status,
                      struct error *err)
{
    __attribute__((cleanup(target_flags_clear))) Pcd__RecordRequest request =
        PCD__RECORD_REQUEST__INIT;
    __attribute__((cleanup(job_clear))) struct job job = {
        .choices.counting = PCD__COUNTING__INIT,
        .document = g_string_new(NULL),
        .intervals = json_array(),
    };
    request.command = command->n_arguments ? command : NULL;
    request.duration_ns = request.command ? 0 : DEFAULT_DURATION_S * NS_PER_S;
    request.counting = &job.choices.counting;
    const struct flag_group groups[] = {
        {"Targets, which add up", target_flags, &request},
        {"A command after --, run here or in the one --container", command_flags, command},
        {"Time", duration_flags, &request},
        {"Counting", counting_flags, &job.choices},
        {0},
    };
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->wants_help)
        return EXIT_DONE;
    if (!target_flags_check(line, &request, "count", err) ||
        !command_flags_check(command, line, err) || !open_output(&job, request.command, err))
        return exit_status_of(err);

    job.capture = (struct capture){line->endpoints,         line->n_endpoints, &request,
                                   .save = has_a_reader,    .hear = hear,      .context = &job,
                                   .profile = profile_new()};
    job.capture.profile->mode = "count";
    job.counts = counts_new(job.capture.profile, job.choices.breakdown == BREAKDOWN_THREAD);
    bool is_whole = capture_run(&job.capture, err);
    *command_status = is_whole || !job.capture.is_armed ? job.capture.command_status : -1;
    if (!job.capture.is_armed)
        return exit_status_of(err);
    if (write_results(&job, is_whole ? err : &(struct error){0}))
        return is_whole ? EXIT_DONE : EXIT_CUT_SHORT;
    *command_status = -1;
    return EXIT_FAILED;
}

int command_stat(struct command_line *line, struct error *err)
{
    return command_flags_run(line, count_with, err);
}
