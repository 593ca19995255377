#include "recaller/sieve.h"

#include <math.h>

/* In the order in which need spreads: each refers only to itself and to later ones. */
enum table {
    THREADS,
    PROCESSES,
    STACKS,
    LOCATIONS,
    MODULES,
    STRINGS,
    N_TABLES,
};

struct sieve {
    const struct sieve_rules *rules;
    enum {
        CHECKING,
        MARKING,
        RENUMBERING,
    } pass;
    bool is_bad;
    /* For each entry, from 1: whether it is needed, and then its new number. */
    GArray *numbers[N_TABLES];
    GArray *process_targets; /* 0 for one that is left out */
    GArray *thread_targets;
    Pcd__Batch losses;
    uint64_t n_samples;
    uint64_t n_kept;
};

static uint32_t *number_of(const struct sieve *s, enum table table, size_t id)
{
    return &g_array_index(s->numbers[table], uint32_t, id);
}

static size_t count_of(const Pcd__Batch *batch, enum table table)
{
    const size_t counts[] = {batch->n_threads,   batch->n_processes, batch->n_stack_parent,
                             batch->n_locations, batch->n_modules,   batch->n_strings};
    return counts[table];
}

/* Every reference goes through here, once in each pass. */
static void refer(struct sieve *s, enum table table, uint32_t *id, bool is_optional)
{
    if (s->pass == CHECKING)
        s->is_bad |= *id >= s->numbers[table]->len || (!*id && !is_optional);
    else if (s->pass == RENUMBERING)
        *id = *number_of(s, table, *id);
    else if (*id)
        *number_of(s, table, *id) = true;
}

static void visit_entry(struct sieve *s, Pcd__Batch *batch, enum table table, size_t i)
{
    if (table == THREADS) {
        refer(s, PROCESSES, &batch->threads[i]->process, false);
        refer(s, STRINGS, &batch->threads[i]->name, true);
    } else if (table == PROCESSES) {
        refer(s, STRINGS, &batch->processes[i]->name, true);
    } else if (table == STACKS) {
        refer(s, STACKS, &batch->stack_parent[i], true);
        refer(s, LOCATIONS, &batch->stack_location[i], false);
    } else if (table == LOCATIONS) {
        refer(s, MODULES, &batch->locations[i]->module, false);
    } else if (table == MODULES) {
        Pcd__Module *module = batch->modules[i];
        uint32_t *strings[] = {&module->path, &module->build_id, &module->problem,
                               &module->distribution, &module->language};
        for (size_t j = 0; j < COUNT_OF(strings); j++)
            refer(s, STRINGS, strings[j], true);
    }
}

static void visit_name(struct sieve *s, Pcd__Name *name)
{
    refer(s, LOCATIONS, &name->location, false);
    for (size_t i = 0; i < name->n_lines; i++) {
        refer(s, STRINGS, &name->lines[i]->function, true);
        refer(s, STRINGS, &name->lines[i]->file, true);
    }
}

static void visit_samples(struct sieve *s, Pcd__Batch *batch)
{
    for (size_t i = 0; i < batch->n_stack; i++) {
        refer(s, STACKS, &batch->stack[i], true);
        refer(s, THREADS, &batch->thread[i], false);
    }
}

static bool check(struct sieve *s, Pcd__Batch *batch)
{
    size_t n = batch->n_stack;
    if (batch->n_stack_parent != batch->n_stack_location || batch->n_time_delta_ns != n ||
        batch->n_thread != n || batch->n_walk != n || (batch->n_period && batch->n_period != n))
        return false;
    guint n_before[N_TABLES];
    for (enum table table = N_TABLES; table-- > 0;) {
        n_before[table] = s->numbers[table]->len;
        for (size_t i = 0; i < count_of(batch, table); i++) {
            visit_entry(s, batch, table, i);
            g_array_set_size(s->numbers[table], s->numbers[table]->len + 1);
        }
    }
    for (size_t i = 0; i < batch->n_names; i++)
        visit_name(s, batch->names[i]);
    visit_samples(s, batch);
    for (enum table table = 0; s->is_bad && table < N_TABLES; table++)
        g_array_set_size(s->numbers[table], n_before[table]);
    return !s->is_bad;
}

/* Moves the samples that stay to the front of its columns. */
static void sift_samples(struct sieve *s, Pcd__Batch *batch)
{
    const struct sieve_rules *rules = s->rules;
    for (size_t i = 0; i < batch->n_processes; i++) {
        Pcd__Process *process = batch->processes[i];
        uint32_t target = rules->keeps_process(rules->context, process) ? process->target : 0;
        g_array_append_val(s->process_targets, target);
    }
    for (size_t i = 0; i < batch->n_threads; i++) {
        g_array_append_vals(
            s->thread_targets,
            &g_array_index(s->process_targets, uint32_t, batch->threads[i]->process - 1), 1);
        if (rules->hides_tids)
            batch->threads[i]->tid = 0;
    }
    size_t n = 0;
    uint64_t stored_ns = 0;
    uint64_t last_ns = 0;
    for (size_t i = 0; i < batch->n_stack; i++) {
        uint64_t time_ns = stored_ns += (uint64_t)batch->time_delta_ns[i];
        uint32_t target = g_array_index(s->thread_targets, uint32_t, batch->thread[i] - 1);
        if (!target || !rules->keeps_sample(rules->context, target, &time_ns))
            continue;
        batch->time_delta_ns[n] = (int64_t)(time_ns - last_ns);
        batch->stack[n] = batch->stack[i];
        batch->thread[n] = batch->thread[i];
        batch->walk[n] = batch->walk[i];
        if (batch->n_period)
            batch->period[n] = batch->period[i];
        last_ns = time_ns;
        n++;
    }
    s->n_samples += batch->n_stack;
    s->n_kept += batch->n_stack = n;
    s->losses.lost += batch->lost;
    s->losses.dropped += batch->dropped;
    s->losses.thinned += batch->thinned;
    s->losses.throttles += batch->throttles;
}

static void mark_names(struct sieve *s, Pcd__Batch *const *batches, size_t n_batches)
{
    for (size_t b = 0; b < n_batches; b++)
        for (size_t i = 0; i < batches[b]->n_names; i++)
            if (*number_of(s, LOCATIONS, batches[b]->names[i]->location))
                visit_name(s, batches[b]->names[i]);
}

/* Backwards, since a stack needs its parent. Then it gives the needed entries their numbers. */
static void mark_table(struct sieve *s, Pcd__Batch *const *batches, size_t n_batches,
                       enum table table)
{
    size_t id = s->numbers[table]->len;
    for (size_t b = n_batches; b-- > 0;)
        for (size_t i = count_of(batches[b], table); i-- > 0;)
            if (*number_of(s, table, --id))
                visit_entry(s, batches[b], table, i);
    if (table == LOCATIONS)
        mark_names(s, batches, n_batches);
    uint32_t count = 0;
    for (id = 1; id < s->numbers[table]->len; id++)
        if (*number_of(s, table, id))
            *number_of(s, table, id) = ++count;
}

/* Swaps, so that all can still be freed. */
static void bring_forward(void *pointers, size_t from, size_t to)
{
    void **all = pointers;
    void *other = all[to];
    all[to] = all[from];
    all[from] = other;
}

/* Gives how many of its entries stay. `id` is that of the last entry before them. */
static size_t sift_table(struct sieve *s, Pcd__Batch *batch, enum table table, size_t *id)
{
    void *const pointers[] = {batch->threads,   batch->processes, NULL,
                              batch->locations, batch->modules,   batch->strings};
    size_t n = 0;
    for (size_t i = 0; i < count_of(batch, table); i++) {
        if (!*number_of(s, table, ++*id))
            continue;
        visit_entry(s, batch, table, i);
        if (table == STACKS) {
            batch->stack_parent[n] = batch->stack_parent[i];
            batch->stack_location[n] = batch->stack_location[i];
        } else {
            bring_forward(pointers[table], i, n);
        }
        n++;
    }
    return n;
}

#define LEND(field, count) (sent.field = batch->field, sent.n_##field = (count))

/* It is made afresh, so that no field that the sieve does not know gets through. */
static void write_batch(struct sieve *s, Pcd__Batch *batch, size_t *last_ids, GByteArray *out)
{
    Pcd__Batch sent = PCD__BATCH__INIT;
    LEND(threads, sift_table(s, batch, THREADS, &last_ids[THREADS]));
    LEND(processes, sift_table(s, batch, PROCESSES, &last_ids[PROCESSES]));
    LEND(stack_parent, sift_table(s, batch, STACKS, &last_ids[STACKS]));
    LEND(stack_location, sent.n_stack_parent);
    LEND(locations, sift_table(s, batch, LOCATIONS, &last_ids[LOCATIONS]));
    LEND(modules, sift_table(s, batch, MODULES, &last_ids[MODULES]));
    LEND(strings, sift_table(s, batch, STRINGS, &last_ids[STRINGS]));
    LEND(names, 0);
    for (size_t i = 0; i < batch->n_names; i++) {
        if (*number_of(s, LOCATIONS, batch->names[i]->location)) {
            visit_name(s, batch->names[i]);
            bring_forward(batch->names, i, sent.n_names++);
        }
    }
    visit_samples(s, batch);
    LEND(stack, batch->n_stack);
    LEND(time_delta_ns, batch->n_stack);
    LEND(thread, batch->n_stack);
    LEND(walk, batch->n_stack);
    LEND(period, batch->n_period ? batch->n_stack : 0);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_BATCH, batch, &sent);
    if (pcd__batch__get_packed_size(&sent))
        frame_append(out, &frame.base);
}

/* Losses are counted for the whole host. These samples bear their share. */
static uint64_t share_of(const struct sieve *s, uint64_t count)
{
    return (uint64_t)ceil((double)MIN(count, UINT32_MAX) *
                          (s->n_samples ? (double)s->n_kept / (double)s->n_samples : 1));
}

static void write_last(const struct sieve *s, GByteArray *out)
{
    Pcd__Batch last = PCD__BATCH__INIT;
    last.lost = share_of(s, s->losses.lost);
    last.dropped = share_of(s, s->losses.dropped);
    last.thinned = share_of(s, s->losses.thinned);
    last.throttles = share_of(s, s->losses.throttles);
    last.through_ns = s->rules->through_ns;
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_BATCH, batch, &last);
    frame_append(out, &frame.base);
}

bool sieve_write(GPtrArray *all, const struct sieve_rules *rules, GByteArray *out,
                 struct error *err)
{
    g_autoptr(GArray) process_targets = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) thread_targets = g_array_new(false, false, sizeof(uint32_t));
    struct sieve s = {rules, CHECKING, .process_targets = process_targets,
                      .thread_targets = thread_targets};
    for (enum table table = 0; table < N_TABLES; table++)
        s.numbers[table] = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
    Pcd__Batch **batches = (Pcd__Batch **)all->pdata;
    size_t n_sound = 0;
    while (n_sound < all->len && check(&s, batches[n_sound]))
        sift_samples(&s, batches[n_sound++]);

    s.pass = MARKING;
    for (size_t b = 0; b < n_sound; b++)
        visit_samples(&s, batches[b]);
    for (enum table table = 0; table < N_TABLES; table++)
        mark_table(&s, batches, n_sound, table);

    s.pass = RENUMBERING;
    size_t last_ids[N_TABLES] = {0};
    for (size_t b = 0; b < n_sound; b++)
        write_batch(&s, batches[b], last_ids, out);
    write_last(&s, out);
    for (enum table table = 0; table < N_TABLES; table++)
        g_array_unref(s.numbers[table]);
    return n_sound == all->len || error_set(err, ERROR_MALFORMED, 0, NULL,
                                            "a batch refers to something that was never sent");
}
