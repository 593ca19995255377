#include "diff/footing.h"

#include <math.h>

#include "base/clock.h"
#include "base/sorted.h"

/* A larger weight in a folded file is a sum of periods, as stackcollapse-perf.pl writes. */
#define MOST_SAMPLES 1e8
/* So are weights that are all multiples of this or more, which is the period of 10 kHz in ns. */
#define LEAST_PERIOD 1e5

/* Another tool's pprof does not say. One that was timed often lasts a round number of seconds, and
 * a moment more. */
static bool lasts_a_round_time(const struct profile *profile)
{
    double seconds = clock_seconds(profile->duration_ns) + 0.005;
    return seconds >= 1 && (fmod(seconds, 1) < 0.02 || (seconds >= 5 && fmod(seconds, 5) < 0.25));
}

bool footing_is_whole_job(const struct profile *profile)
{
    enum profile_extent extent = profile_extent(profile);
    return extent == EXTENT_UNKNOWN ? !lasts_a_round_time(profile) : extent == EXTENT_WHOLE_JOB;
}

/* The greatest common divisor of an import's samples, if that is large enough; otherwise 0. */
static double shared_period(const struct analysis *analysis)
{
    if (!g_str_equal(analysis->profile->series->unit, "samples"))
        return 0;
    double divisor = 0;
    for (guint i = 0; i < analysis->tree->len; i++) {
        double rest = call_tree_node(analysis->tree, i)->self;
        while (rest > 0) {
            if (rest < LEAST_PERIOD)
                return 0;
            double next = fmod(divisor, rest);
            divisor = rest;
            rest = next;
        }
    }
    return divisor;
}

bool footing_counts_samples(const struct analysis *analysis)
{
    return analysis->profile->origin == PROFILE_RECORDED ||
           (g_str_equal(analysis->profile->series->unit, "samples") &&
            analysis->total < MOST_SAMPLES && shared_period(analysis) <= 0);
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* Where that is not known: in any real profile, the lighter stacks have one sample each. */
static double weight_of_a_sample(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    if (profile->origin == PROFILE_RECORDED && profile->samples->len)
        return analysis->total / profile->samples->len;
    if (footing_counts_samples(analysis))
        return 1;
    double period = shared_period(analysis);
    if (period > 0)
        return period;
    g_autoptr(GArray) weights = g_array_new(false, false, sizeof(double));
    for (guint i = 0; i < analysis->tree->len; i++)
        if (call_tree_node(analysis->tree, i)->self > 0)
            g_array_append_val(weights, call_tree_node(analysis->tree, i)->self);
    g_array_sort(weights, by_value);
    return weights->len ? g_array_index(weights, double, weights->len / 4) : 1;
}

enum measure {
    MEASURE_TIME,
    MEASURE_EVENTS,
    MEASURE_WEIGHTS, /* as they stand */
};

static bool is_alike(const struct profile *a, const struct profile *b)
{
    if (a->origin == PROFILE_FOLDED || b->origin == PROFILE_FOLDED)
        return true;
    return g_str_equal(a->series->event, b->series->event) &&
           g_str_equal(a->series->unit, b->series->unit) && g_str_equal(a->mode, b->mode);
}

static bool choose_measure(const struct run *runs, size_t n, enum measure *measure,
                           struct error *err)
{
    bool all_timed = true;
    bool all_recorded = true;
    for (size_t i = 0; i < n; i++) {
        all_timed &= runs[i].analysis->weights.ns_per_sample > 0;
        all_recorded &= runs[i].analysis->profile->origin == PROFILE_RECORDED &&
                        weights_count_samples(runs[i].analysis->profile);
    }
    *measure = all_timed ? MEASURE_TIME : all_recorded ? MEASURE_EVENTS : MEASURE_WEIGHTS;
    for (size_t i = 1; !all_timed && i < n; i++) {
        const struct profile *first = runs[0].analysis->profile;
        const struct profile *other = runs[i].analysis->profile;
        if (!is_alike(first, other))
            return error_set(
                err, ERROR_FAILED, 0,
                "record both with the same --mode and -e, or pick a shared one with --series",
                "%s measures %s, which cannot be compared with the %s of %s", runs[i].label,
                other->series->event, first->series->event, runs[0].label);
        if (footing_counts_samples(runs[0].analysis) != footing_counts_samples(runs[i].analysis) &&
            (first->origin == PROFILE_RECORDED || other->origin == PROFILE_RECORDED))
            return error_set(err, ERROR_FAILED, 0, "compare files that one tool wrote",
                             "only one of %s and %s counts samples", runs[0].label, runs[i].label);
    }
    return true;
}

static enum comparison_basis choose_basis(const struct run *runs, size_t n)
{
    if (runs[0].work > 0)
        return BASIS_WORK;
    bool any_timed = false;
    for (size_t i = 0; i < n; i++) {
        const struct profile *profile = runs[i].analysis->profile;
        bool is_whole = footing_is_whole_job(profile);
        if (!profile->duration_ns || (is_whole && profile->origin != PROFILE_RECORDED))
            return BASIS_RUN;
        any_timed |= !is_whole;
    }
    return any_timed ? BASIS_SECOND : BASIS_RUN;
}

/* Samples that were lost cost time too. */
static double cost_of_a_weight(const struct analysis *analysis, enum measure measure)
{
    const struct profile *profile = analysis->profile;
    double n_kept = 0;
    for (size_t i = 0; i < profile_n_series(profile); i++)
        n_kept += profile_series(profile, i).samples->len;
    double made_up = 1 + ((double)profile->lost + (double)profile->dropped) / fmax(n_kept, 1);
    return made_up * (measure == MEASURE_TIME     ? analysis->weights.ns_per_sample / NS_PER_S
                      : measure == MEASURE_EVENTS ? analysis->weights.events_per_sample
                                                  : 1);
}

static double duration_of(const struct run *run)
{
    uint64_t duration_ns = run->analysis->profile->duration_ns;
    return duration_ns ? clock_seconds(duration_ns) : NAN;
}

bool footing_find(const struct run *runs, size_t n, struct comparison *c, struct footing *footings,
                  struct error *err)
{
    enum measure measure;
    if (!choose_measure(runs, n, &measure, err))
        return false;
    const Pcd__Series *series = runs[0].analysis->profile->series;
    c->unit = measure == MEASURE_TIME     ? "seconds"
              : measure == MEASURE_EVENTS ? series->event
                                          : series->unit;
    c->basis = choose_basis(runs, n);

    struct comparison_side *base = &c->sides[SIDE_BASE];
    for (size_t i = 0; i < n; i++) {
        struct comparison_side *side = &c->sides[i < base->n_runs ? SIDE_BASE : SIDE_NEW];
        side->label = side->label ? side->label : runs[i].label;
        side->duration_s += duration_of(&runs[i]) / (double)side->n_runs;
        side->work += runs[i].work / (double)side->n_runs;
    }
    for (size_t i = 0; i < n; i++) {
        const struct analysis *analysis = runs[i].analysis;
        struct comparison_side *side = &c->sides[i < base->n_runs ? SIDE_BASE : SIDE_NEW];
        double cost = cost_of_a_weight(analysis, measure);
        double sample_weight = weight_of_a_sample(analysis);
        double scale = cost * (c->basis == BASIS_WORK     ? base->work / runs[i].work
                               : c->basis == BASIS_SECOND ? base->duration_s / duration_of(&runs[i])
                                                          : 1);
        double noise = analysis->profile->recalled_hz
                           ? weights_noise(analysis->weights, analysis->profile)
                           : sample_weight;
        footings[i] = (struct footing){scale, scale * noise};
        side->total += analysis->total * scale / (double)side->n_runs;
        side->measured_total += analysis->total * cost / (double)side->n_runs;
        side->n_samples += (uint64_t)fmin(round(analysis->total / sample_weight), 1e15);
    }
    return true;
}
