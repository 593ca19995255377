#include "analysis/filter.h"

#include "analysis/candidates.h"
#include "analysis/function_table.h"

#define KIND(kind) (1U << (kind))

struct filter {
    GPtrArray *conditions;
};

/* Some conditions, worked out for each thread and each stack of a profile. */
struct sieve {
    unsigned needed; /* as bits, the kinds that a sample must match */
    uint8_t *by_thread;
    uint8_t *by_stack;
    uint64_t from_ns;
    uint64_t to_ns;
};

struct filter *filter_new(void)
{
    struct filter *filter = g_new0(struct filter, 1);
    filter->conditions = g_ptr_array_new_with_free_func((GDestroyNotify)condition_free);
    return filter;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    g_ptr_array_unref(filter->conditions);
    g_free(filter);
}

static const struct condition *find(const struct filter *filter, enum filter_kind kind)
{
    for (guint i = 0; i < filter->conditions->len; i++)
        if (((const struct condition *)filter->conditions->pdata[i])->kind == kind)
            return filter->conditions->pdata[i];
    return NULL;
}

bool filter_add(struct filter *filter, enum filter_kind kind, const char *value, struct error *err)
{
    if (kind >= FILTER_FROM && find(filter, kind))
        return error_set(err, ERROR_USAGE, 0, "a report covers one range of time",
                         "%s is given twice", condition_flag(kind));
    OWNED(condition) condition = condition_new(kind, value, err);
    if (!condition)
        return false;
    const struct condition *from = kind == FILTER_FROM ? condition : find(filter, FILTER_FROM);
    const struct condition *to = kind == FILTER_TO ? condition : find(filter, FILTER_TO);
    if (from && to && from->number >= to->number)
        return error_set(err, ERROR_USAGE, 0, "both count from the recording's start",
                         "--from %s is not before --to %s", from->text, to->text);
    g_ptr_array_add(filter->conditions, MOVE(condition));
    return true;
}

bool filter_is_empty(const struct filter *filter)
{
    return !filter->conditions->len;
}

bool filter_focuses_on(const struct filter *filter, const char *name, bool is_kernel)
{
    for (guint i = 0; i < filter->conditions->len; i++) {
        const struct condition *condition = filter->conditions->pdata[i];
        if (condition->kind == FILTER_FOCUS &&
            condition_matches_function(condition, name, is_kernel))
            return true;
    }
    return false;
}

/* ---- The sieve ---- */

static void mark_stacks(struct sieve *sieve, const struct condition *condition,
                        const struct profile *profile)
{
    OWNED(function_table) functions = function_table_new(profile);
    g_autofree bool *by_function = g_new0(bool, function_table_size(functions) + 1);
    for (size_t i = 0; i < function_table_size(functions); i++) {
        const struct function *function = function_table_get(functions, i);
        by_function[i] = condition_matches_function(condition, function->name,
                                                    function->kind == FUNCTION_KERNEL);
    }
    for (guint i = 1; i < profile->stacks->len; i++) {
        const struct profile_stack *stack = profile_stack(profile, i);
        size_t count;
        const uint32_t *indexes = function_table_at(functions, stack->location, &count);
        sieve->by_stack[i] |= sieve->by_stack[stack->parent];
        while (count--)
            sieve->by_stack[i] |= by_function[indexes[count]] ? KIND(condition->kind) : 0;
    }
}

static struct sieve sieve_of(void *const *conditions, size_t count, const struct profile *profile)
{
    struct sieve sieve = {.by_thread = g_new0(uint8_t, profile->threads->len + 1),
                          .by_stack = g_new0(uint8_t, profile->stacks->len),
                          .to_ns = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        const struct condition *condition = conditions[i];
        if (condition->kind == FILTER_FROM)
            sieve.from_ns = condition->number;
        else if (condition->kind == FILTER_TO)
            sieve.to_ns = condition->number;
        else if (!condition_is_on_threads(condition->kind))
            mark_stacks(&sieve, condition, profile);
        else
            for (guint j = 0; j < profile->threads->len; j++)
                if (condition_matches_thread(condition, profile, profile_thread(profile, j)))
                    sieve.by_thread[j] |= KIND(condition->kind);
        sieve.needed |= condition->kind < FILTER_IGNORE ? KIND(condition->kind) : 0;
    }
    return sieve;
}

static void sieve_clear(struct sieve *sieve)
{
    g_free(sieve->by_thread);
    g_free(sieve->by_stack);
}

#define OWNED_SIEVE __attribute__((cleanup(sieve_clear))) struct sieve

static bool passes(const struct sieve *sieve, const struct profile_sample *sample)
{
    return (sieve->by_thread[sample->thread] | sieve->by_stack[sample->stack]) == sieve->needed &&
           sample->time_ns >= sieve->from_ns && sample->time_ns < sieve->to_ns;
}

/* Of a state that lasts beyond the range of times, only the part within it is left. */
static void clip(const struct sieve *sieve, const struct profile *profile,
                 struct profile_sample *sample)
{
    uint64_t span_ns =
        mode_measures_time(profile_mode(profile)) ? profile_span_ns(profile, sample) : 0;
    uint64_t start_ns = MAX(sample->time_ns, sieve->from_ns);
    uint64_t end_ns = MIN(sample->time_ns + span_ns, sieve->to_ns);
    if (start_ns >= end_ns || end_ns - start_ns >= span_ns)
        return;
    double share = (double)(end_ns - start_ns) / (double)span_ns;
    sample->period = MAX((uint64_t)((double)sample->period * share), 1);
    sample->time_ns = start_ns;
}

static void sift(const struct sieve *sieve, const struct profile *profile, GArray *samples)
{
    struct profile_sample *all = (struct profile_sample *)samples->data;
    guint n_kept = 0;
    for (guint i = 0; i < samples->len; i++) {
        if (all[i].detail)
            clip(sieve, profile, &all[i]);
        if (passes(sieve, &all[i]))
            all[n_kept++] = all[i];
    }
    g_array_set_size(samples, n_kept);
}

/* ---- Its use ---- */

/* The targets that are left are those of which some thread could have passed. */
static void drop_other_targets(const struct sieve *sieve, struct profile *snapshot)
{
    unsigned needed = sieve->needed & ~KIND(FILTER_FOCUS);
    if (!needed)
        return;
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < snapshot->threads->len; i++) {
        uint32_t process = profile_thread(snapshot, i)->process;
        if (sieve->by_thread[i] == needed)
            g_hash_table_add(kept, profile_process(snapshot, process)->stint->target);
    }
    for (guint i = snapshot->targets->len; i-- > 0;)
        if (!g_hash_table_contains(kept, snapshot->targets->pdata[i]))
            g_ptr_array_remove_index(snapshot->targets, i);
}

static struct profile *apply(const struct filter *filter, const struct profile *profile)
{
    struct profile *snapshot = profile_snapshot(profile);
    if (filter_is_empty(filter))
        return snapshot;
    OWNED_SIEVE sieve = sieve_of(filter->conditions->pdata, filter->conditions->len, profile);
    for (size_t i = 0; i < profile_n_series(snapshot); i++)
        sift(&sieve, profile, profile_series(snapshot, i).samples);
    drop_other_targets(&sieve, snapshot);

    g_autoptr(GString) words = g_string_new(profile->filter);
    for (guint i = 0; i < filter->conditions->len; i++)
        condition_describe(filter->conditions->pdata[i], words);
    snapshot->filter = profile_string(profile, words->str);
    snapshot->from_ns = MAX(profile->from_ns, sieve.from_ns);
    snapshot->to_ns = MIN(profile->to_ns, sieve.to_ns);
    return snapshot;
}

static bool passes_any(void *condition, const struct profile *profile)
{
    OWNED_SIEVE sieve = sieve_of(&condition, 1, profile);
    for (guint i = 0; i < profile->samples->len; i++) {
        struct profile_sample sample = *profile_sample(profile, i);
        clip(&sieve, profile, &sample);
        if (passes(&sieve, &sample))
            return true;
    }
    return false;
}

static bool check_alone(struct condition *condition, const struct profile *profile,
                        struct error *err)
{
    if (condition->kind >= FILTER_FROM && !profile_has_times(profile))
        return error_set(err, ERROR_FAILED, 0, "only a .pcprof keeps them",
                         "%s needs the time of each sample, and this file has no times",
                         condition_flag(condition->kind));
    if (!profile->samples->len || passes_any(condition, profile))
        return true;
    g_autoptr(GString) words = g_string_new(NULL);
    condition_describe(condition, words);
    error_set(err, ERROR_NOT_FOUND, 0, NULL, "%s leaves no sample", words->str);
    candidates_hint(condition, profile, err);
    return false;
}

struct profile *filter_apply_or_explain(const struct filter *filter, const struct profile *profile,
                                        struct error *err)
{
    OWNED(profile) snapshot = apply(filter, profile);
    bool is_emptied = profile->samples->len && !snapshot->samples->len;
    for (guint i = 0; i < filter->conditions->len; i++) {
        struct condition *condition = filter->conditions->pdata[i];
        if (check_alone(condition, profile, err))
            continue;
        if (is_emptied || err->kind != ERROR_NOT_FOUND)
            return NULL;
        /* Another of its kind matched, which would hide that this one is misspelt. */
        profile_warn(snapshot, "filter_unmatched", err->cause, err->hint);
        *err = (struct error){0};
    }
    if (!is_emptied)
        return MOVE(snapshot);
    error_set(err, ERROR_NOT_FOUND, 0, "each of them passes some by itself, so leave one out",
              "no sample passes all of %s", snapshot->filter);
    return NULL;
}
