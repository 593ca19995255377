#include "broker/counting/brood.h"

#include <errno.h>

#include "broker/perf.h"

struct brood {
    struct brood_terms terms;
    struct lineage *lineage;
    struct census *census; /* NULL unless the plan is by thread */
    GPtrArray *banks;      /* one for each root */
    GArray *roots;         /* their IDs */
    guint n_enabled;
    bool awaits_exec;
    bool reports;
};

static void report(void *context, const struct kin *kin, const struct tally *tally)
{
    const struct brood *brood = context;
    if (brood->reports)
        brood->terms.report(brood->terms.context, kin, tally);
}

static void on_forget(void *context, struct kin *kin)
{
    const struct brood *brood = context;
    if (brood->census)
        census_close(brood->census, kin);
}

struct brood *brood_new(const struct brood_terms *terms, struct error *err)
{
    OWNED(brood) brood = g_new0(struct brood, 1);
    brood->terms = *terms;
    brood->banks = g_ptr_array_new_with_free_func((GDestroyNotify)bank_free);
    brood->roots = g_array_new(false, false, sizeof(pid_t));
    brood->census = terms->plan->by_thread ? census_new(terms->plan, report, brood) : NULL;
    brood->lineage = lineage_new(terms->cpus, terms->reach, terms->knows_heirs || brood->census,
                                 on_forget, brood, err);
    return brood->lineage ? MOVE(brood) : NULL;
}

void brood_free(struct brood *brood)
{
    if (!brood)
        return;
    lineage_free(brood->lineage);
    census_free(brood->census);
    g_ptr_array_unref(brood->banks);
    g_array_unref(brood->roots);
    g_free(brood);
}

static bool add_root(struct brood *brood, pid_t tid, bool from_exec, size_t n_roots)
{
    bool tells_exits =
        brood->terms.plan->processor->tells_exits && brood->terms.reach != REACH_NOBODY;
    struct subject subject = {
        tid, -1, brood->terms.reach, from_exec, tells_exits ? brood->terms.cpus : NULL, false};
    struct bank *bank = bank_new(brood->terms.plan, &subject);
    if (!bank)
        return false;
    g_ptr_array_add(brood->banks, bank);
    g_array_append_val(brood->roots, tid);
    struct kin *root = lineage_add_root(brood->lineage, tid);
    return root &&
           (!brood->census || census_add_root(brood->census, root, &subject, bank, n_roots));
}

bool brood_add(struct brood *brood, const GArray *tids, bool from_exec, struct error *err)
{
    brood->awaits_exec = from_exec;
    size_t n_roots = brood->roots->len + tids->len;
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (add_root(brood, tid, from_exec, n_roots) || errno == ESRCH)
            continue;
        int failure = errno;
        g_autofree char *what = g_strdup_printf("thread %d", tid);
        perf_failed_to("count", failure, what, err);
        if (failure == EINVAL && brood->terms.reach == REACH_THREADS)
            error_hint(err, "--no-inherit needs Linux 5.13 for counting; --tid works before it");
        return false;
    }
    return true;
}

void brood_enable(struct brood *brood)
{
    brood->reports = true;
    /* A thread's own events run within those of the total, so that it is never the greater. */
    for (; !brood->awaits_exec && brood->n_enabled < brood->banks->len; brood->n_enabled++) {
        bank_enable(brood->banks->pdata[brood->n_enabled]);
        const struct kin *root =
            lineage_find(brood->lineage, g_array_index(brood->roots, pid_t, brood->n_enabled));
        if (root && root->own)
            bank_enable(root->own);
    }
}

void brood_enable_now(struct brood *brood)
{
    brood->awaits_exec = false;
    brood_enable(brood);
}

void brood_stop(struct brood *brood)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, lineage_all(brood->lineage));
    for (struct kin *kin; g_hash_table_iter_next(&each, NULL, (void **)&kin);)
        if (kin->own)
            bank_disable(kin->own);
    for (guint i = 0; i < brood->banks->len; i++)
        bank_disable(brood->banks->pdata[i]);
    if (brood->census)
        census_catch_up(brood->census, brood->lineage, false);
}

void brood_catch_up(struct brood *brood)
{
    if (brood->census)
        census_catch_up(brood->census, brood->lineage, brood->reports);
    else
        lineage_catch_up(brood->lineage);
}

void brood_read(struct brood *brood, struct tally *tally)
{
    for (guint i = 0; i < brood->banks->len; i++)
        bank_read(brood->banks->pdata[i], tally);
}

bool brood_knows(const struct brood *brood, pid_t tid)
{
    return lineage_find(brood->lineage, tid);
}

bool brood_is_extinct(struct brood *brood)
{
    return lineage_is_extinct(brood->lineage);
}

bool brood_has_gaps(const struct brood *brood)
{
    return brood->census && (census_has_gaps(brood->census) || lineage_has_gaps(brood->lineage));
}
