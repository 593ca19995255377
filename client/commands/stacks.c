/* stacks.c: `pcctl stacks`, which shows where every thread is right now. */

#include "analysis/digest/event_loops.h"
#include "base/clock.h"
#include "commands/capture.h"
#include "commands/command.h"
#include "commands/next_step.h"
#include "commands/target_flags.h"
#include "export/output.h"
#include "stacks/roll.h"
#include "terminal/wording.h"

/* Long enough for a running thread to be sampled, and to tell one that is stuck from one that
 * waits its turn. */
#define WATCH_NS (250 * NS_PER_MS)

enum {
    FREQUENCY_HZ = 99 /* one sample of each is enough */
};

/* The groups are in order of interest. */
static void point_elsewhere(const struct command_line *line, const GPtrArray *groups, GString *out)
{
    if (line->n_endpoints != 1 || !groups->len ||
        ((const struct roll_group *)groups->pdata[0])->rank != ROLL_IDLE)
        return;
    g_autofree char *program = next_step_program(line->endpoints);
    g_string_append(out, "\nNone is busy or waits for a lock. If it answers slowly, it may be "
                         "waiting for another service.\n");
    wording_add_line(out, "Next:  %s snapshot --all", program);
}

static int take(const struct command_line *line, const Pcd__RecordRequest *request, bool as_json,
                struct error *err)
{
    OWNED(profile) profile = profile_new();
    struct capture capture = {line->endpoints, line->n_endpoints, request, .profile = profile};
    bool is_whole = capture_run(&capture, err);
    if (!profile->samples->len) {
        if (is_whole)
            error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps` lists the containers",
                      "no target was running");
        return exit_status_of(err);
    }
    OWNED(analysis) analysis = analysis_new(profile);
    event_loops_warn(profile, analysis->functions);
    g_autoptr(GPtrArray) groups = roll_call(profile, analysis->functions);
    g_autoptr(GString) out = g_string_new(NULL);
    (as_json ? roll_write_json : roll_write_text)(groups, profile, analysis->functions, out);
    if (!as_json)
        point_elsewhere(line, groups, out);
    if (!output_print(out, err))
        return EXIT_FAILED;
    return is_whole ? EXIT_DONE : EXIT_CUT_SHORT;
}

int command_stacks(struct command_line *line, struct error *err)
{
    __attribute__((cleanup(target_flags_clear))) Pcd__RecordRequest request =
        PCD__RECORD_REQUEST__INIT;
    request.duration_ns = WATCH_NS;
    request.frequency_hz = FREQUENCY_HZ;
    request.mode = "stacks";
    bool as_json = false;
    const struct flag_group groups[] = {
        {"Targets, which add up", target_flags, &request},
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
