/* recall.c: `pcctl recall`, which fetches a past time from the flight recorder. */
#include <stdio.h>

#include "base/text.h"
#include "commands/profile_job.h"
#include "commands/target_flags.h"
#include "recall/inventory.h"
#include "recall/moment.h"
#include "transport/fleet.h"

#define LISTED_SINCE "1d"

enum {
    HISTORY_STEPS = 720
};

struct wishes {
    const char *since;
    const char *until;
    bool lists;
    bool as_json;
};

static const struct flag time_flags[] = {
    {"since", 0, "T", "10m (ago), 14:05, 2026-01-02, or RFC 3339", FLAG_TEXT(struct wishes, since)},
    {"until", 0, "T", "the same (default: now)", FLAG_TEXT(struct wishes, until)},
    {"list", 0, NULL,
     "list what it has, and each one's peak (default: --all --since " LISTED_SINCE ")",
     FLAG_SWITCH(struct wishes, lists)},
    {0},
};

/* The flight recorder keeps whole containers. For g_free. */
static struct flag *container_flags(void)
{
    GArray *flags = g_array_new(true, true, sizeof(struct flag));
    for (const struct flag *flag = target_flags; flag->name; flag++)
        if (g_strv_contains(
                (const char *[]){"container", "label", "service", "pod", "all", "self", NULL},
                flag->name))
            g_array_append_vals(flags, flag, 1);
    return (struct flag *)(void *)g_array_free(flags, false);
}

static void print_warnings(const struct inventory *inventory)
{
    for (guint i = 0; i < inventory->warnings->len; i++) {
        g_autofree char *message =
            text_printable(((Pcd__Warning *)inventory->warnings->pdata[i])->message);
        fprintf(stderr, "warning: %s\n", message);
    }
}

static int list(const struct command_line *line, Pcd__RecallRequest request, bool as_json,
                struct error *err)
{
    Pcd__Selector all = PCD__SELECTOR__INIT;
    Pcd__Selector *only_all = &all;
    all.kind = PCD__SELECTOR__KIND__ALL;
    if (!request.n_targets) {
        request.targets = &only_all;
        request.n_targets = 1;
    }
    request.history_steps = HISTORY_STEPS;
    OWNED(inventory) inventory = inventory_fetch(line->endpoints, line->n_endpoints, &request);
    fleet_pass_on_failures(inventory->failures, err);
    if (inventory->failures->len == line->n_endpoints)
        return exit_status_of(err);
    g_autoptr(GString) out = g_string_new(NULL);
    if (as_json)
        inventory_write_json(inventory, out);
    else
        inventory_write_text(inventory, line->n_endpoints > 1, out);
    if (!output_print(out, err))
        return EXIT_FAILED;
    if (!as_json)
        print_warnings(inventory);
    return inventory->failures->len ? EXIT_CUT_SHORT : EXIT_DONE;
}

static bool check_wishes(const struct wishes *wishes, const struct command_line *line,
                         const Pcd__RecordRequest *targets, const struct destinations *destinations,
                         struct error *err)
{
    if ((!wishes->lists || line->operands[0]) && !target_flags_check(line, targets, "recall", err))
        return !line->operands[0] &&
               error_hint(err,
                          "name one, as with --container NAME; `pcctl recall --list` lists them");
    if (wishes->lists)
        return !destinations_were_given(destinations) ||
               error_set(err, ERROR_USAGE, 0, "redirect its output; --json is for programs",
                         "--list writes no profile, and so takes no -o or --format");
    if (wishes->as_json)
        return error_set(err, ERROR_USAGE, 0, "for a profile, use --format json",
                         "--json goes with --list");
    return wishes->since ||
           error_set(err, ERROR_USAGE, 0, "say from when, as with --since 10m or --since 14:05",
                     "recall needs --since");
}

int command_recall(struct command_line *line, struct error *err)
{
    __attribute__((cleanup(target_flags_clear))) Pcd__RecordRequest targets =
        PCD__RECORD_REQUEST__INIT;
    struct wishes wishes = {.until = "now"};
    OWNED(destinations) destinations = destinations_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    struct naming naming = {.folders = folders};
    g_autofree struct flag *containers = container_flags();
    const struct flag_group groups[] = {
        {"Targets, which add up, and need no longer exist", containers, &targets},
        {"Time", time_flags, &wishes},
        {"With --list", json_flags, &wishes.as_json},
        {"More names", naming_flags, &naming},
        {"Output (default: NAME-TIME.pcprof and NAME-TIME.html)", destination_flags, destinations},
        {"Remarks", note_flags, notes},
        {0},
    };
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->wants_help)
        return EXIT_DONE;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    struct moments moments;
    if (!check_wishes(&wishes, line, &targets, destinations, err) ||
        !moments_parse(wishes.since ? wishes.since : LISTED_SINCE, wishes.until, now, &moments,
                       err))
        return EXIT_USAGE;

    Pcd__RecallRequest request = PCD__RECALL_REQUEST__INIT;
    request.targets = targets.targets;
    request.n_targets = targets.n_targets;
    request.since_ns = moments.since_ns;
    request.until_ns = moments.until_ns;
    if (wishes.lists)
        return list(line, request, wishes.as_json, err);
    struct profile_job job = {
        {line->endpoints, line->n_endpoints, &targets, notes, .recall = &request},
        destinations,
        .naming = &naming};
    return naming_check(&naming, err) && profile_job_prepare(&job, err) ? profile_job_run(&job, err)
                                                                        : (int)exit_status_of(err);
}
