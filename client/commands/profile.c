/* profile.c: `pcctl profile`, which records stacks. */
#include "base/clock.h"
#include "commands/command_flags.h"
#include "commands/profile_job.h"
#include "commands/sampling_flags.h"
#include "commands/target_flags.h"

enum {
    DEFAULT_DURATION_S = 10
};

static bool leave_out_code(void *request, G_GNUC_UNUSED const struct flag *flag,
                           G_GNUC_UNUSED const char *value, G_GNUC_UNUSED struct error *err)
{
    ((Pcd__RecordRequest *)request)->code = false;
    return true;
}

static const struct flag code_flags[] = {
    {"no-code", 0, NULL, "keep hot functions' machine code out of the profile", leave_out_code, 0},
    {0},
};

static int profile_with(struct command_line *line, Pcd__Command *command, int *command_status,
                        struct error *err)
{
    __attribute__((cleanup(target_flags_clear))) Pcd__RecordRequest request =
        PCD__RECORD_REQUEST__INIT;
    request.command = command->n_arguments ? command : NULL;
    request.duration_ns = request.command ? 0 : DEFAULT_DURATION_S * NS_PER_S;
    request.code = true;
    OWNED(destinations) destinations = destinations_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    struct naming naming = {.folders = folders};
    const struct flag_group groups[] = {
        {"Targets, which add up", target_flags, &request},
        {"A command after --, run here or in the one --container", command_flags, command},
        {"Time", duration_flags, &request},
        {"Sampling", sampling_flags, &request},
        {"More names, once the recording has ended", naming_flags, &naming},
        {"Output (default: NAME-TIME.pcprof and NAME-TIME.html)", destination_flags, destinations},
        {"Code, for `pcctl annotate`", code_flags, &request},
        {"Remarks", note_flags, notes},
        {0},
    };
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->wants_help)
        return EXIT_DONE;

    struct profile_job job = {
        .capture = {line->endpoints, line->n_endpoints, &request, notes},
        .destinations = destinations,
        .naming = &naming,
    };
    request.code &= mode_by_name(request.mode)->samples_cpu;
    if (!target_flags_check(line, &request, "profile", err) || !mode_check_request(&request, err) ||
        !command_flags_check(command, line, err) || !naming_check(&naming, err) ||
        !profile_job_prepare(&job, err))
        return exit_status_of(err);
    sampling_flags_announce(&request);
    int status = profile_job_run(&job, err);
    /* One that never ran has said why, and has a status of its own for that. */
    *command_status =
        status == EXIT_DONE || !job.capture.is_armed ? job.capture.command_status : -1;
    return status;
}

int command_profile(struct command_line *line, struct error *err)
{
    return command_flags_run(line, profile_with, err);
}
