/* command.h: what each of pcctl's commands is. */
#pragma once

#include "commands/options.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_GATE_EXCEEDED = 3,
    EXIT_CUT_SHORT = 4, /* by a fault, with what had arrived saved */
    EXIT_GATE_INCONCLUSIVE = 5,
    EXIT_FAILED_WITH_COMMAND = 125,
};

/* Gives the exit status. Unless that is 0, `err` says why, or has an empty cause. */
typedef int command_fn(struct command_line *line, struct error *err);
command_fn command_agent, command_annotate, command_diff, command_doctor, command_keygen,
    command_profile, command_ps, command_push, command_recall, command_report, command_snapshot,
    command_stacks, command_stat, command_top, command_web;

static inline enum exit_status exit_status_of(const struct error *err)
{
    return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}
