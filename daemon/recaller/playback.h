/* playback.h: reads the store's files that touch a span of time, and places their frames on the
 * present wall clock. The files are not trusted. */
#pragma once

#include "ipc/store_file.h"
#include "stream/wire.h"

/* Unix times. It is empty unless the first is the earlier. */
struct period {
    int64_t from_ns;
    int64_t until_ns;
};

static inline struct period period_within(struct period a, struct period b)
{
    return (struct period){MAX(a.from_ns, b.from_ns), MIN(a.until_ns, b.until_ns)};
}

static inline int64_t period_ns(struct period period)
{
    return period.until_ns > period.from_ns ? period.until_ns - period.from_ns : 0;
}

static inline bool period_holds(struct period period, int64_t time_ns)
{
    return time_ns >= period.from_ns && time_ns <= period.until_ns;
}

/* A container's run, as one segment knows it. */
struct stint {
    Pcd__Target *facts; /* it has a container */
    struct period life; /* open-ended unless `end` is set */
    Pcd__TargetEnd *end;
    GArray *usages; /* of Pcd__Usage */
};

struct stored_segment {
    struct store_file file;
    Pcd__Segment *header;
    struct period period;
    int64_t origin_ns; /* the Unix time from which its frames count */
    bool is_cut;       /* its file stops here, with no end */
    GPtrArray *stints;
    GPtrArray *batches; /* none when skimming; the callback may change them */
    GPtrArray *remarks; /* frames of warnings and notes */
};

int64_t stored_segment_time(const struct stored_segment *segment, uint64_t time_ns);
/* The span of a reading. */
struct period stored_segment_span(const struct stored_segment *segment, const Pcd__Usage *usage);

struct playback {
    int folder;
    GArray *files; /* from store_file_list */
    struct period period;
    bool skims;
    /* Also for those of a file that lie outside the period. A failure of the kind ERROR_CLOSED
     * gives up the whole, and any other that file. */
    bool (*take)(void *context, struct stored_segment *segment, struct error *err);
    /* What came before the damage has been taken. It may be NULL. */
    void (*on_damage)(void *context, struct store_file file, const struct error *why);
    void *context;
};

bool playback_run(const struct playback *playback, struct error *err);
