/* comparison.h: what changed between two sets of runs, and whether that is more than noise.
 * docs/diff.md gives the method. */
#pragma once

#include "analysis/analysis.h"

enum side {
    SIDE_BASE,
    SIDE_NEW,
    N_SIDES,
};

/* One recording of one side. */
struct run {
    const struct analysis *analysis;
    const char *label; /* such as its file's name */
    double work;       /* how many units of work it did, or 0 in every run if that is unknown */
};

struct comparison_request {
    const struct run *runs[N_SIDES];
    size_t n_runs[N_SIDES]; /* at least one each */
    double gate;            /* the growth that fails, as a share of the base's total, or NAN */
};

/* Costs are means over a side's runs, brought to the base's duration or work. Changes are shares
 * of the base's total. */
struct comparison_row {
    const char *name; /* untrusted */
    const char *module;
    bool is_kernel;
    double cost[N_SIDES]; /* its own */
    double change;
    double net_change; /* less what moved code, or the machine's pace, explains */
    bool has_moved;    /* it traded cost with others, as by inlining or renaming */
    bool is_significant;
    bool exceeds_gate;
};

struct comparison_side {
    const char *label; /* of its first run */
    size_t n_runs;
    double total;
    double measured_total; /* before it was brought to the base's duration or work */
    double duration_s;     /* NAN if unknown */
    double work;
    uint64_t n_samples; /* in all its runs */
};

struct comparison_warning {
    const char *code;
    char *message;
    const char *hint; /* may be empty */
};

enum comparison_basis {
    BASIS_RUN,    /* each run is a whole job */
    BASIS_SECOND, /* each is a window on something that goes on */
    BASIS_WORK,
};

struct comparison {
    const char *unit; /* "seconds" of CPU time, "samples", or an event's name */
    enum comparison_basis basis;
    struct comparison_side sides[N_SIDES];
    double change; /* NAN if the base has no cost */
    double noise;  /* the least change of the total that would be significant */
    bool is_significant;
    GArray *rows; /* of struct comparison_row, in no order */
    double gate;
    bool exceeds_gate;
    bool is_inconclusive; /* the runs can neither pass nor fail; the first warning says why */
    GArray *warnings;
    struct matching *matching;
};

/* Borrows the analyses and labels. Fails if the runs measure different things. */
struct comparison *comparison_new(const struct comparison_request *request, struct error *err);
void comparison_free(struct comparison *comparison);
DEFINE_OWNED(comparison);

static inline struct comparison_row *comparison_row(const struct comparison *comparison, size_t i)
{
    return &g_array_index(comparison->rows, struct comparison_row, i);
}

static inline struct comparison_warning *comparison_warning(const struct comparison *comparison,
                                                            size_t i)
{
    return &g_array_index(comparison->warnings, struct comparison_warning, i);
}

/* The rows that have a cost: the significant ones first, and then by the size of their change. */
GPtrArray *comparison_rank(const struct comparison *comparison);
