/* counting_flags.h: the flags that say what `stat` counts, and how it is shown. */
#pragma once

#include "commands/options.h"
#include "counts/sheet.h"

struct counting_choices {
    Pcd__Counting counting;
    enum breakdown breakdown;
    const char *path; /* or NULL */
    bool as_json;
};

/* Their settings are a struct counting_choices. */
extern const struct flag counting_flags[];
