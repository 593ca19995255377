/* output.h: one place that a profile is written to. It is known to be writable before anything is
 * recorded, and a file that is already there is left alone until there is something to put in it.
 */
#pragma once

#include "export/format.h"

struct output;
/* "-" is standard output. With `must_be_new`, an existing file is an error, with os_errno EEXIST.
 */
struct output *output_new(const char *path, const struct format *format, bool must_be_new,
                          struct error *err);
void output_free(struct output *output);
DEFINE_OWNED(output);

const char *output_path(const struct output *output);
const struct format *output_format(const struct output *output);
bool output_is_file(const struct output *output);

/* `frames` is all that has been recorded so far. A .pcprof takes what it lacks, at once. Other
 * formats wait for output_finish. After a failure, each later call repeats it. */
bool output_keep_up(struct output *output, const GByteArray *frames, struct error *err);
bool output_finish(struct output *output, const GByteArray *frames, const struct analysis *analysis,
                   struct error *err);
/* Appends text that is no profile. */
bool output_write(struct output *output, const GString *text, struct error *err);

/* To standard output, for a command that has no -o. A reader that has gone is no failure. */
bool output_print(const GString *text, struct error *err);
