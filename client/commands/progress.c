#include "commands/progress.h"

#include <stdio.h>

#include "base/clock.h"
#include "terminal/wording.h"

#define ERASE_LINE "\r\033[K"

void progress_show(const struct profile *profile, uint64_t wanted_ns, bool is_stopping)
{
    if (!isatty(STDERR_FILENO))
        return;
    /* No names here: a line that wraps cannot be rewritten. */
    fprintf(stderr, ERASE_LINE "%s: %.1f s%s%s",
            profile_has_samples(profile) ? "Recording" : "Counting",
            clock_seconds(profile->duration_ns), wanted_ns ? " of " : "",
            wanted_ns ? word_seconds(wanted_ns).text : "");
    if (profile_has_samples(profile))
        fprintf(stderr, ", %s samples", word_count(profile->samples->len).text);
    fprintf(stderr, " (%s)", is_stopping ? "finishing" : "Ctrl-C ends it");
}

void progress_clear(void)
{
    if (isatty(STDERR_FILENO))
        fputs(ERASE_LINE, stderr);
}
