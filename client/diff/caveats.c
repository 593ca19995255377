#include "diff/caveats.h"

#include <math.h>
#include <stdarg.h>

#include "diff/footing.h"
#include "diff/headroom.h"
#include "terminal/wording.h"

#define WORK_HINT "count what each did, such as requests, and add --work BASE_N,NEW_N"
#define GUESS_HINT "add --work BASE_N,NEW_N with what each did, or --work 1,1 if they did the same"
#define MORE_HINT "record for longer, or with a higher -F"

/* Shares of the CPU time that a target could get. */
#define SATURATED 0.85
#define BUSY 0.6 /* it may be saturated all the same, by its neighbours or by its client */

enum {
    LEAST_SAMPLES = 20
};

struct evidence {
    struct comparison *c;
    const struct run *runs;
    size_t n_runs;
};

G_GNUC_PRINTF(4, 5)
static bool warn(const struct evidence *e, const char *code, const char *hint, const char *format,
                 ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct comparison_warning warning = {code, g_strdup_vprintf(format, arguments), hint};
    va_end(arguments);
    g_array_append_val(e->c->warnings, warning);
    return true;
}

static const struct profile *profile_at(const struct evidence *e, size_t run)
{
    return e->runs[run].analysis->profile;
}

/* Whether the basis rests on a guess at what a pprof covers. */
static bool guesses_extent(const struct evidence *e)
{
    for (size_t i = 0; e->c->basis != BASIS_WORK && i < e->n_runs; i++)
        if (profile_at(e, i)->origin == PROFILE_PPROF &&
            profile_extent(profile_at(e, i)) == EXTENT_UNKNOWN)
            return true;
    return false;
}

static bool doubt_emptiness(const struct evidence *e)
{
    for (size_t i = 0; i < e->n_runs; i++)
        if (e->runs[i].analysis->total <= 0)
            return warn(e, "no_samples", "check that the target was at work while it was recorded",
                        "%s has no samples", e->runs[i].label);
    uint64_t n = e->c->sides[SIDE_BASE].n_samples + e->c->sides[SIDE_NEW].n_samples;
    return n < LEAST_SAMPLES &&
           warn(e, "few_samples", MORE_HINT, "there are only %s samples", word_count(n).text);
}

static const struct profile_target *failed_target(const struct profile *profile)
{
    for (guint i = 0; i < profile->targets->len; i++) {
        const struct profile_target *target = profile->targets->pdata[i];
        if (target->has_ended && (target->oom_killed || target->exit_code))
            return target;
    }
    return NULL;
}

/* A job that crashed, or was not seen to its end, looks cheap. */
static bool doubt_endings(const struct evidence *e)
{
    for (size_t i = 0; i < e->n_runs; i++)
        if (profile_at(e, i)->is_cut && e->c->basis != BASIS_SECOND)
            return warn(e, "unlike_runs", "record it again",
                        "%s was cut short, and so lacks part of its work", e->runs[i].label);
    for (size_t i = 1; e->c->basis != BASIS_WORK && i < e->n_runs; i++) {
        const struct profile *first = profile_at(e, 0);
        const struct profile *other = profile_at(e, i);
        if (first->origin == PROFILE_FOLDED || other->origin == PROFILE_FOLDED)
            continue;
        bool is_whole = footing_is_whole_job(first);
        if (is_whole != footing_is_whole_job(other))
            return warn(e, "unlike_runs", "record both in the same way, or add --work",
                        "%s %s a job to its end, and %s does not", e->runs[is_whole ? 0 : i].label,
                        guesses_extent(e) ? "seems to cover" : "covers",
                        e->runs[is_whole ? i : 0].label);
        if (first->origin != PROFILE_RECORDED || other->origin != PROFILE_RECORDED)
            continue;
        bool has_failed = failed_target(first);
        if (is_whole && has_failed != (failed_target(other) != NULL))
            return warn(e, "unlike_runs", "a job that fails may not have done all its work",
                        "the job of %s failed, and that of %s did not",
                        e->runs[has_failed ? 0 : i].label, e->runs[has_failed ? i : 0].label);
    }
    return false;
}

/* A slower service then does less, in the same CPU time. Growth from a base with room is real. */
static bool doubt_saturation(const struct evidence *e)
{
    const struct comparison *c = e->c;
    double used[N_SIDES] = {0};
    bool may_be_timed = c->basis == BASIS_SECOND || guesses_extent(e);
    for (size_t i = 0; may_be_timed && i < e->n_runs; i++) {
        if (!profile_at(e, i)->duration_ns)
            return false;
        enum side side = i < c->sides[SIDE_BASE].n_runs ? SIDE_BASE : SIDE_NEW;
        used[side] += headroom_used(e->runs[i].analysis) / (double)c->sides[side].n_runs;
    }
    bool has_grown = isnan(c->gate) ? c->is_significant && c->change > 0 : c->exceeds_gate;
    bool is_relieved = c->is_significant && c->change < 0 && used[SIDE_NEW] < BUSY;
    if (is_relieved || (has_grown && used[SIDE_BASE] < SATURATED) ||
        fmax(used[SIDE_BASE], used[SIDE_NEW]) < BUSY)
        return false;
    return warn(e, "saturated", guesses_extent(e) ? GUESS_HINT : WORK_HINT,
                "the target used %s and then %s of the CPU time it could get, so a slower build "
                "may only have done less work",
                word_percent(used[SIDE_BASE]).text, word_percent(used[SIDE_NEW]).text);
}

static void warn_of_noise(const struct evidence *e)
{
    const struct comparison *c = e->c;
    if (e->n_runs == N_SIDES)
        warn(e, "single_run", "give several runs of each side, with --base FILE and --new FILE",
             "with one run a side only sampling noise is known, and runs differ by more");
    if (c->noise > c->gate && !c->exceeds_gate)
        warn(e, "noisy", e->n_runs == N_SIDES ? MORE_HINT : "add runs, or use a quieter machine",
             "noise could hide a change of %.0f%% in the total, which is more than the gate",
             100 * c->noise);
}

static void warn_of_footing(const struct evidence *e)
{
    bool has_folded = false;
    bool has_guess = false;
    bool differ_in_reach = false;
    for (size_t i = 0; i < e->n_runs; i++) {
        const Pcd__Series *series = profile_at(e, i)->series;
        has_folded |= profile_at(e, i)->origin == PROFILE_FOLDED;
        has_guess |= !footing_counts_samples(e->runs[i].analysis);
        differ_in_reach |= series->excludes_kernel != profile_at(e, 0)->series->excludes_kernel ||
                           series->excludes_user != profile_at(e, 0)->series->excludes_user;
    }
    if (e->c->basis == BASIS_SECOND && !e->c->is_inconclusive)
        warn(e, "load_assumed", WORK_HINT, "both sides are taken to have had the same load");
    if (guesses_extent(e) && !e->c->is_inconclusive)
        warn(e, "extent_guessed", GUESS_HINT,
             "another tool's pprof does not say whether it was timed; the runs are taken to %s",
             e->c->basis == BASIS_SECOND ? "have been, by their lengths"
                                         : "have done the same work");
    if (has_folded)
        warn(e, "rate_unknown", e->c->basis == BASIS_WORK ? "" : WORK_HINT,
             "folded stacks have no rate or duration; the runs are taken to have had the same %s",
             e->c->basis == BASIS_WORK ? "rate" : "rate and work");
    if (has_guess)
        warn(e, "noise_guessed", "",
             "the weights are not numbers of samples, so sampling noise is estimated");
    if (differ_in_reach)
        warn(e, "unlike_events", "record both with the same -e",
             "only some of the runs leave out the kernel, or user code");
}

/* One of each kind. */
static void repeat_own_warnings(const struct evidence *e)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t run = 0; run < e->n_runs; run++) {
        for (guint i = 0; i < profile_at(e, run)->warnings->len; i++) {
            const struct profile_warning *own = profile_warning(profile_at(e, run), i);
            if (g_hash_table_add(seen, (char *)own->code))
                warn(e, own->code, own->hint, "%s: %s", e->runs[run].label, own->message);
        }
    }
}

void caveats_add(struct comparison *c, const struct run *runs, size_t n_runs,
                 const struct comparison_row *suspect)
{
    const struct evidence *e = &(struct evidence){c, runs, n_runs};
    c->is_inconclusive =
        doubt_emptiness(e) || doubt_endings(e) || doubt_saturation(e) ||
        (suspect && warn(e, "ambiguous", "add runs, or use a quieter machine",
                         "the runs vary too much to tell whether %s got slower or the rest faster",
                         suspect->name));
    c->exceeds_gate &= !c->is_inconclusive;
    for (guint i = 0; i < c->rows->len; i++)
        comparison_row(c, i)->exceeds_gate &= c->exceeds_gate;
    warn_of_noise(e);
    warn_of_footing(e);
    repeat_own_warnings(e);
}
