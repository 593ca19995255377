/* next_step.h: the commands that a screen suggests, in words that can be pasted into a shell. */
#pragma once

#include "analysis/analysis.h"
#include "commands/capture.h"
#include "commands/destination_flags.h"

/* How to call pcctl for that host. For g_free, like the next. */
char *next_step_program(const struct endpoint *endpoint);
/* The flags that select one of the capture's targets again, each after a space. */
char *next_step_target(const struct capture *capture, const struct profile_target *target);

/* The lines that follow a profile's closing screen. */
void next_step_write(const struct capture *capture, const struct analysis *analysis,
                     const struct destinations *destinations, GString *out);
