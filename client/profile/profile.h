/* profile.h: a profile in memory, made of one or more recordings. Its arrays refer to each other
 * by index. Its strings are valid UTF-8, equal only if identical, and otherwise untrusted. */
#pragma once

#include "profile/code_store.h"
#include "profile/name_detail.h"
#include "stream/mode.h"

/* Several times what a stack copy can hold. It keeps a hostile file from costing without end. */
enum {
    PROFILE_MAX_DEPTH = 1 << 15
};

struct profile_container {
    const char *id; /* NULL where there is no container; empty where only its name is known */
    const char *name;
    const char *image;
    const char *image_id;
};

/* Equal for one container, and NULL for none. */
static inline const char *profile_container_key(const struct profile_container *container)
{
    return container->id && !*container->id ? container->name : container->id;
}

/* A container, cgroup, process or thread, over all the times that it was sampled. */
struct profile_target {
    const char *host;
    uint32_t host_cpus;      /* or 0 */
    const char *host_system; /* its kernel's release and its architecture, or NULL */
    Pcd__Target__Kind kind;
    const char *name;
    struct profile_container container;
    bool per_thread;
    uint64_t measured_ns;
    uint64_t charged_ns;
    uint64_t waited_ns; /* for a CPU */
    /* Of its cgroup or container: */
    uint64_t cgroup_measured_ns;
    uint64_t cgroup_cpu_ns;
    double quota_cpus;
    uint64_t periods;
    uint64_t throttled_periods;
    unsigned n_restarts;
    /* How it last ended: */
    bool has_ended;
    uint64_t end_ns;
    bool has_exit_code;
    int exit_code;
    bool oom_killed;
};

/* One unbroken time for which a target was sampled. */
struct profile_stint {
    struct profile_target *target;
    uint64_t measured_until_ns; /* its CPU time is known up to here */
};

struct profile_process {
    const struct profile_stint *stint;
    uint32_t pid;
    uint32_t container_pid;
    const char *name;
};

struct profile_thread {
    uint32_t process;
    uint32_t tid;
    const char *name;
    uint32_t container_tid; /* or 0 */
    bool is_goroutines;
};

struct profile_module {
    Pcd__Module__Kind kind;
    const char *path;
    const char *build_id;
    const char *problem;
    const char *distribution; /* such as "debian 12", or empty */
    const char *language;     /* empty for native code */
};

struct profile_line {
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t start_line; /* where the function is declared, or 0 */
};

struct profile_location {
    uint32_t module;
    uint32_t first_line; /* innermost first */
    uint32_t n_lines;
    uint64_t offset;
    uint64_t address; /* in its ELF file, or 0 */
    uint64_t function_offset;
};

/* Stack 0 is the empty one. */
struct profile_stack {
    uint32_t parent;
    uint32_t location;
    uint32_t depth;
};

/* What the modes that follow waits say of a sample, as in Batch. Detail 0 says nothing. */
struct profile_detail {
    Pcd__State state;
    uint32_t second_stack;
    uint32_t symbol; /* a location, plus one */
    uint32_t holder;
    uint64_t duration_ns;
    uint64_t address;
    uint64_t call_ns;
    const char *party; /* or NULL */
};

struct profile_sample {
    uint64_t time_ns; /* from the start of its own recording */
    uint64_t period;
    uint32_t stack;
    uint32_t thread;
    Pcd__Walk walk;
    uint32_t detail;
};

/* An event that was sampled beside the one that the profile shows. */
struct profile_series {
    Pcd__Series *facts;
    GArray *samples;
};

struct profile_warning {
    const char *code;
    const char *message;
    const char *hint;
};

enum profile_origin {
    PROFILE_RECORDED,
    /* Another tool's file. Each of its samples is the sum of many, and has no time. Whatever the
     * file does not say, such as a host, a process's name or the start, is empty or 0. */
    PROFILE_FOLDED,
    PROFILE_PPROF,
};

/* What a profile covers. */
enum profile_extent {
    EXTENT_UNKNOWN = 1 << 0,
    EXTENT_TIMED = 1 << 1,
    EXTENT_WHOLE_JOB = 1 << 2,
};

struct profile {
    enum profile_origin origin;
    const char *imported_from; /* the names of another tool's files, or NULL */
    GStringChunk *strings;
    const char
        *mode; /* that its recordings must have: the first one's, or "count" if that is set first */
    Pcd__Series *series; /* NULL until a recording has begun */
    const char *capture;
    uint32_t stack_bytes;
    int64_t start_unix_ns;
    uint64_t duration_ns;
    GArray *recording_ends;  /* of uint64_t: what the duration was as each recording ended */
    unsigned stated_extents; /* a bit for what each of its pprof files says */
    bool is_cut;
    uint32_t recalled_hz; /* if it comes from the flight recorder, the lowest of its rates */
    uint64_t n_paced;     /* samples taken at a frequency, which may differ between recordings */
    double paced_s;       /* the CPU time that they stand for */
    uint64_t lost;
    uint64_t dropped;
    uint64_t
        thinned; /* skipped evenly, of any series; the periods of those kept make up for them */
    uint64_t throttles;
    uint64_t carried;   /* waits whose stacks were not taken */
    GArray *running_ns; /* of uint64_t: for how long 0, 1, 2 and so on threads ran at once */
    GPtrArray *targets;
    GPtrArray *stints;
    GPtrArray *notes;
    GArray *processes;
    GArray *threads;
    GArray *modules;
    GArray *lines;
    GArray *locations;
    GArray *stacks;
    GArray *samples;
    GArray *details;
    guint n_settled; /* of those: see wait_reasons.h */
    GArray *other_series;
    GArray *warnings;
    struct code_store *code;
    bool keeps_code; /* a recording was asked for code, and could give it */
    /* For advice on how to get more names. The strings are borrowed. */
    GPtrArray *saved_as;           /* the paths of the files that together hold it, if any do */
    const char *asked_servers;     /* the debuginfod servers that were asked, or NULL */
    struct source_finder *sources; /* borrowed; finds its source files, or is NULL */
    /* Of a snapshot: */
    const struct profile *whole; /* what it was taken of; otherwise NULL */
    const char *filter;          /* the flags that picked its samples, or NULL if it has them all */
    uint64_t from_ns;            /* its samples' times are in this range */
    uint64_t to_ns;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_OWNED(profile);

/* A profile that shares this one's tables, and has its own copy of the samples, the warnings and
 * the list of targets. This one must outlive it, and may grow meanwhile. An analysis adds its
 * warnings to the snapshot alone, so that those of a growing profile do not pile up. */
struct profile *profile_snapshot(const struct profile *profile);

/* The profile before any filter. */
static inline const struct profile *profile_whole(const struct profile *profile)
{
    return profile->filter ? profile->whole : profile;
}

static inline bool profile_has_times(const struct profile *profile)
{
    return profile->origin == PROFILE_RECORDED;
}

/* The copy lives as long as the profile. */
const char *profile_string(const struct profile *profile, const char *text);
/* Ignores one that it already has. */
void profile_warn(struct profile *profile, const char *code, const char *message, const char *hint);
G_GNUC_PRINTF(4, 5)
void profile_warnf(struct profile *profile, const char *code, const char *hint, const char *format,
                   ...);

/* Series are numbered from 0, which is the one shown: `series` with `samples`. */
size_t profile_n_series(const struct profile *profile);
struct profile_series profile_series(const struct profile *profile, size_t index);
/* The samples of the series of this name; or if there is none, those shown. */
const GArray *profile_samples_of(const struct profile *profile, const char *event);

/* Shows the series of this event instead. For a profile that grows no further. */
bool profile_show_series(struct profile *profile, const char *event, struct error *err);

/* The name of its format. */
const char *profile_origin_name(enum profile_origin origin);

bool profile_walk_is_cut(Pcd__Walk walk);
/* How much its name says, as name_detail gives it. */
uint64_t profile_location_detail(const struct profile *profile,
                                 const struct profile_location *location);

#define PROFILE_GETTER(noun, array)                                                                \
    static inline struct profile_##noun *profile_##noun(const struct profile *profile, size_t i)   \
    {                                                                                              \
        return &g_array_index(profile->array, struct profile_##noun, i);                           \
    }
PROFILE_GETTER(process, processes)
PROFILE_GETTER(thread, threads)
PROFILE_GETTER(module, modules)
PROFILE_GETTER(line, lines)
PROFILE_GETTER(location, locations)
PROFILE_GETTER(stack, stacks)
PROFILE_GETTER(sample, samples)
PROFILE_GETTER(detail, details)
PROFILE_GETTER(warning, warnings)

static inline const struct profile_process *profile_process_of(const struct profile *profile,
                                                               const struct profile_sample *sample)
{
    return profile_process(profile, profile_thread(profile, sample->thread)->process);
}

/* Its PID as its container numbers it, or 0. */
static inline uint32_t profile_container_pid(const struct profile_process *process)
{
    return process->stint->target->container.id || !process->pid ? process->container_pid : 0;
}

enum profile_extent profile_extent(const struct profile *profile);
/* The comment by which a pprof says so, or NULL for EXTENT_UNKNOWN. Saved files depend on it. */
const char *profile_extent_comment(enum profile_extent extent);
/* The time that its samples are from: of each recording, the part within its range of times. */
uint64_t profile_covered_ns(const struct profile *profile);

bool profile_has_several_hosts(const struct profile *profile);
/* That of `cpu` for another tool's file, and for a recording that only counts. */
const struct mode *profile_mode(const struct profile *profile);

/* For how long, from its time on, a thread was in the sample's state; or 0 if it has none. */
uint64_t profile_span_ns(const struct profile *profile, const struct profile_sample *sample);

/* False for a recording that only counts. */
bool profile_has_samples(const struct profile *profile);
/* Whether it was throttled so often that its quota holds it back. */
bool profile_target_is_throttled(const struct profile_target *target);
