/* target_flags.h: the flags that say what to profile. */
#pragma once

#include "commands/options.h"
#include "stream/wire.h"

/* Their settings are a Pcd__RecordRequest, which then borrows from argv. */
extern const struct flag target_flags[];
void target_flags_clear(Pcd__RecordRequest *request);

/* Whether the line names a target, and has no stray word. `verb` is what would be done to it. */
bool target_flags_check(const struct command_line *line, const Pcd__RecordRequest *request,
                        const char *verb, struct error *err);
/* The flags again, each after a space, for a shell. For g_free. */
char *target_flags_words(const Pcd__RecordRequest *request);
