#include "broker/counting/brood.h"

#include <errno.h>
#include <poll.h>

#include "broker/perf.h"
#include "broker/procfs.h"

struct root {
    pid_t tid;
    struct bank *bank;
    GArray *watchers;
    bool is_enabled;
    bool is_stranger; /* its number changed hands as its events were opened */
};

struct brood {
    struct brood_terms terms;
    struct lineage *lineage;
    struct census *census; /* NULL unless the plan is by thread */
    GPtrArray *roots;
    struct tally *retired; /* what those that are gone had counted since the last reading */
    bool awaits_exec;
    bool reports;
};

static void root_free(struct root *root)
{
    if (!root)
        return;
    int failure = errno;
    bank_free(root->bank);
    g_array_unref(root->watchers);
    g_free(root);
    errno = failure;
}
DEFINE_OWNED(root);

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
    brood->roots = g_ptr_array_new_with_free_func((GDestroyNotify)root_free);
    brood->retired = tally_new(terms->plan);
    brood->census = terms->plan->by_thread ? census_new(terms->plan, report, brood) : NULL;
    brood->lineage = lineage_new(terms->cpus, terms->reach, terms->knows_heirs || brood->census,
                                 on_forget, brood, err);
    return brood->lineage ? MOVE(brood) : NULL;
}

void brood_free(struct brood *brood)
{
    if (!brood)
        return;
    g_ptr_array_unref(brood->roots);
    lineage_free(brood->lineage);
    census_free(brood->census);
    tally_free(brood->retired);
    g_free(brood);
}

static bool tells_exits(const struct brood *brood)
{
    return brood->terms.plan->processor->tells_exits && brood->terms.reach != REACH_NOBODY;
}

static size_t events_per_thread(const struct brood *brood)
{
    size_t n_cpus = brood->terms.cpus->len;
    size_t n_sets = (tells_exits(brood) ? n_cpus : 1) + (brood->census != NULL);
    return n_sets * brood->terms.plan->slots->len +
           (brood->census || brood->terms.knows_heirs ? n_cpus : 1);
}

static bool fits(const struct brood *brood, size_t n_threads, struct error *err)
{
    size_t n_events = n_threads * events_per_thread(brood);
    return n_events <= brood->terms.plan->most_events ||
           error_set(err, ERROR_LIMIT, 0,
                     "count fewer events, or leave out --per-process and --per-thread",
                     "%zu threads would need %zu perf events, and pcd's limit is %zu", n_threads,
                     n_events, brood->terms.plan->most_events);
}

bool brood_fits(const struct brood *brood, struct error *err)
{
    size_t n_alive = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, lineage_all(brood->lineage));
    for (struct kin *kin; g_hash_table_iter_next(&each, NULL, (void **)&kin);)
        n_alive += !kin->exited_ns;
    return fits(brood, n_alive, err);
}

static bool add_root(struct brood *brood, pid_t tid, bool from_exec, size_t n_roots)
{
    struct subject subject = {
        tid,  -1, brood->terms.reach, from_exec, tells_exits(brood) ? brood->terms.cpus : NULL,
        false};
    OWNED(root) root = g_new(struct root, 1);
    *root = (struct root){.tid = tid, .watchers = g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(root->watchers, (GDestroyNotify)fd_close);
    root->bank = bank_new(brood->terms.plan, &subject);
    struct kin *kin = root->bank ? lineage_add_root(brood->lineage, tid, root->watchers) : NULL;
    if (!kin)
        return false;
    const struct bank *inherited = root->bank;
    g_ptr_array_add(brood->roots, MOVE(root));
    return !brood->census || census_add_root(brood->census, kin, &subject, inherited, n_roots);
}

static bool check_newest(struct brood *brood, int proc_fd, struct error *err)
{
    struct root *root = brood->roots->pdata[brood->roots->len - 1];
    root->is_stranger =
        procfs_has_gone(proc_fd) && procfs_status_of(root->tid, &(struct task_status){0});
    return !root->is_stranger ||
           error_set(err, ERROR_NOT_FOUND, 0, "try again",
                     "thread %d has ended, and another has its number", root->tid);
}

bool brood_add(struct brood *brood, const GArray *tids, bool from_exec, struct error *err)
{
    brood->awaits_exec = from_exec;
    size_t n_roots = brood->roots->len + tids->len;
    if (!fits(brood, n_roots, err))
        return false;
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        OWNED_FD proc_fd = target_open_task(brood->terms.target, tid);
        bool is_added = proc_fd >= 0 && add_root(brood, tid, from_exec, n_roots);
        int failure = errno;
        if (is_added && !check_newest(brood, proc_fd, err))
            return false;
        if (is_added || failure == ESRCH)
            continue;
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
    for (guint i = 0; !brood->awaits_exec && i < brood->roots->len; i++) {
        struct root *root = brood->roots->pdata[i];
        if (root->is_enabled || root->is_stranger)
            continue;
        root->is_enabled = true;
        /* A thread's own events run within those of the total, so that it is never the greater. */
        bank_enable(root->bank);
        const struct kin *kin = lineage_find(brood->lineage, root->tid);
        if (kin && kin->own)
            bank_enable(kin->own);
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
    for (guint i = 0; i < brood->roots->len; i++)
        bank_disable(((struct root *)brood->roots->pdata[i])->bank);
    if (brood->census)
        census_catch_up(brood->census, brood->lineage, false);
}

static bool is_extinct(const struct root *root)
{
    struct pollfd hangup = {.fd = g_array_index(root->watchers, int, 0)};
    return poll(&hangup, 1, 0) > 0 && hangup.revents & POLLHUP;
}

/* Each process that enters a container is a root, and health checks enter without end. */
static void retire_the_extinct(struct brood *brood)
{
    for (guint i = brood->roots->len; i-- > 0;) {
        const struct root *root = brood->roots->pdata[i];
        struct kin *kin = lineage_find(brood->lineage, root->tid);
        bool is_its_own = kin && kin->is_root;
        if ((is_its_own && !kin->exited_ns) || !is_extinct(root))
            continue;
        bank_read(root->bank, brood->retired);
        g_ptr_array_remove_index_fast(brood->roots, i);
        if (is_its_own) {
            on_forget(brood, kin);
            kin->is_root = false;
        }
    }
}

void brood_catch_up(struct brood *brood)
{
    if (brood->census)
        census_catch_up(brood->census, brood->lineage, brood->reports);
    else
        lineage_catch_up(brood->lineage);
    retire_the_extinct(brood);
}

void brood_read(struct brood *brood, struct tally *tally)
{
    tally_take(tally, brood->retired);
    for (guint i = 0; i < brood->roots->len; i++)
        bank_read(((struct root *)brood->roots->pdata[i])->bank, tally);
}

bool brood_knows(const struct brood *brood, pid_t tid)
{
    return lineage_find(brood->lineage, tid);
}

bool brood_is_extinct(const struct brood *brood)
{
    for (guint i = 0; i < brood->roots->len; i++)
        if (!is_extinct(brood->roots->pdata[i]))
            return false;
    return true;
}

bool brood_has_gaps(const struct brood *brood)
{
    return brood->census && (census_has_gaps(brood->census) || lineage_has_gaps(brood->lineage));
}
