/* profile_job.h: what `profile` and `recall` do alike: receive a profile, save it as it comes,
 * write its outputs, and show the closing screen. */
#pragma once

#include "commands/capture.h"
#include "commands/command.h"
#include "commands/destination_flags.h"
#include "commands/naming_flags.h"

struct profile_job {
    struct capture capture; /* the caller gives its hosts, its request and its notes */
    struct destinations *destinations;
    const struct naming *naming;
    bool awaits_names; /* the default files are named after what is found */
};

/* --note. Their settings are a GPtrArray, which borrows the texts. */
extern const struct flag note_flags[];

/* Checks that the outputs can be written. */
bool profile_job_prepare(struct profile_job *job, struct error *err);
/* Gives the exit status. */
int profile_job_run(struct profile_job *job, struct error *err);
