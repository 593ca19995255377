#include "counts/counts.h"

#include <inttypes.h>

enum {
    MAX_COUNTERS = 1024,
    MAX_TASKS = 500000, /* later ones fall under [other] */
};

struct host {
    GArray *places; /* for each of its counters, the index of ours */
    bool has_host_pids;
};

static void free_row(void *element)
{
    struct count_row *row = element;
    g_array_unref(row->sums);
    g_free(row);
}

static void free_host(void *element)
{
    struct host *host = element;
    g_array_unref(host->places);
    g_free(host);
}

struct counts *counts_new(struct profile *profile, bool keeps_threads)
{
    struct counts *counts = g_new0(struct counts, 1);
    counts->profile = profile;
    counts->keeps_threads = keeps_threads;
    counts->counters = g_ptr_array_new_with_free_func(message_free);
    counts->targets = g_ptr_array_new();
    counts->tasks = g_ptr_array_new();
    counts->recent = g_ptr_array_new();
    counts->rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_row);
    counts->hosts = g_ptr_array_new_with_free_func(free_host);
    return counts;
}

void counts_free(struct counts *counts)
{
    if (!counts)
        return;
    g_ptr_array_unref(counts->counters);
    g_ptr_array_unref(counts->targets);
    g_ptr_array_unref(counts->tasks);
    g_ptr_array_unref(counts->recent);
    g_hash_table_unref(counts->rows);
    g_ptr_array_unref(counts->hosts);
    g_free(counts);
}

static struct host *host_at(struct counts *counts, size_t index)
{
    while (counts->hosts->len <= index)
        g_ptr_array_add(counts->hosts,
                        g_memdup2(&(struct host){g_array_new(false, false, sizeof(guint)), false},
                                  sizeof(struct host)));
    return counts->hosts->pdata[index];
}

static bool is_placed(const struct host *host, guint place)
{
    for (guint i = 0; i < host->places->len; i++)
        if (g_array_index(host->places, guint, i) == place)
            return true;
    return false;
}

static void merge_counter(struct counts *counts, guint place, const Pcd__Counter *sent)
{
    Pcd__Counter *ours = counts->counters->pdata[place];
    if (!*ours->problem == !*sent->problem)
        return;
    profile_warnf(counts->profile, "partly_supported", "--per-container shows which",
                  "%s is counted on only some of the hosts", sent->event);
    if (*ours->problem) {
        counts->counters->pdata[place] = message_copy(&sent->base);
        message_free(ours);
    }
}

/* An event may be named more than once, and hosts need not all have the same. */
static bool add_counters(struct counts *counts, struct host *host, const Pcd__Counters *sent,
                         struct error *err)
{
    if (host->places->len || counts->counters->len + sent->n_counters > (size_t)MAX_COUNTERS)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "there are too many counters");
    for (size_t i = 0; i < sent->n_counters; i++) {
        const Pcd__Counter *counter = sent->counters[i];
        guint place = 0;
        while (place < counts->counters->len &&
               (!g_str_equal(counts_counter(counts, place)->event, counter->event) ||
                counts_counter(counts, place)->width != counter->width || is_placed(host, place)))
            place++;
        if (place == counts->counters->len)
            g_ptr_array_add(counts->counters, message_copy(&counter->base));
        merge_counter(counts, place, counter);
        g_array_append_val(host->places, place);
    }
    return true;
}

/* Takes over the key. */
static struct count_row *find_row(struct counts *counts, GPtrArray *list, char *key,
                                  const struct profile_target *target)
{
    g_autofree char *whole_key = g_strdup_printf("%p %s", (void *)target, key);
    g_free(key);
    struct count_row *row = g_hash_table_lookup(counts->rows, whole_key);
    if (!row) {
        row = g_new0(struct count_row, 1);
        row->target = target;
        row->name = target->name;
        row->sums = g_array_new(false, true, sizeof(Pcd__Count));
        g_ptr_array_add(list, row);
        g_hash_table_insert(counts->rows, MOVE(whole_key), row);
    }
    return row;
}

static void add_up(struct count_row *row, const struct host *host, Pcd__Count *const *sent)
{
    for (guint i = 0; i < host->places->len; i++) {
        guint place = g_array_index(host->places, guint, i);
        g_array_set_size(row->sums, MAX(row->sums->len, place + 1));
        wire_count_add(&g_array_index(row->sums, Pcd__Count, place), sent[i]);
    }
}

static bool malformed(struct error *err)
{
    return error_set(err, ERROR_MALFORMED, 0, NULL, "a reading fits no target or list of counters");
}

static bool add_reading(struct counts *counts, const struct host *host, const Pcd__Reading *sent,
                        const struct profile_target *target, struct error *err)
{
    if (!target || sent->n_counts != host->places->len)
        return malformed(err);
    add_up(find_row(counts, counts->targets, g_strdup("all"), target), host, sent->counts);
    add_up(find_row(counts, counts->recent, g_strdup("recent"), target), host, sent->counts);
    return true;
}

static bool add_thread(struct counts *counts, const struct host *host,
                       const Pcd__ThreadReading *sent, const struct profile_target *target,
                       struct error *err)
{
    if (!target || sent->n_counts != host->places->len)
        return malformed(err);
    if (counts->tasks->len >= MAX_TASKS)
        return true;
    /* Where numbers are hidden, threads are told apart by name. */
    char *key = counts->keeps_threads ? g_strdup_printf("%" PRIu64 " %u %s", sent->process_serial,
                                                        sent->tid, sent->name)
                                      : g_strdup_printf("%" PRIu64, sent->process_serial);
    struct count_row *row = find_row(counts, counts->tasks, key, target);
    row->pid = host->has_host_pids ? sent->pid : 0;
    row->container_pid =
        target->container.id || !row->pid ? MAX(row->container_pid, sent->container_pid) : 0;
    row->name = profile_string(counts->profile, sent->process_name);
    if (counts->keeps_threads) {
        row->tid = host->has_host_pids ? sent->tid : 0;
        row->process_name = row->name;
        row->name = profile_string(counts->profile, sent->name);
    }
    add_up(row, host, sent->counts);
    return true;
}

bool counts_add(struct counts *counts, size_t host_index, const Pcd__Frame *frame,
                const struct loader *loader, struct error *err)
{
    struct host *host = host_at(counts, host_index);
    switch (frame->body_case) {
    case PCD__FRAME__BODY_SEGMENT:
        host->has_host_pids = !frame->segment->host->in_pid_namespace;
        return true;
    case PCD__FRAME__BODY_COUNTERS:
        return add_counters(counts, host, frame->counters, err);
    case PCD__FRAME__BODY_READING:
        return add_reading(counts, host, frame->reading,
                           loader_target(loader, frame->reading->target), err);
    case PCD__FRAME__BODY_THREAD_READING:
        return add_thread(counts, host, frame->thread_reading,
                          loader_target(loader, frame->thread_reading->target), err);
    default:
        return true;
    }
}

void counts_forget_recent(struct counts *counts, const char *host)
{
    for (guint i = 0; i < counts->recent->len; i++) {
        struct count_row *row = counts->recent->pdata[i];
        if (row->target->host == host)
            g_array_set_size(row->sums, 0);
    }
}

struct figure counts_figure(const struct counts *counts, const struct count_row *row, size_t index)
{
    if (*counts_counter(counts, index)->problem)
        return (struct figure){.state = FIGURE_UNSUPPORTED};
    if (index >= row->sums->len)
        return (struct figure){.state = FIGURE_NOT_COUNTED};
    const Pcd__Count *sum = &g_array_index(row->sums, Pcd__Count, index);
    struct figure figure = {FIGURE_COUNTED, sum->estimate, sum->raw, sum->enabled_ns,
                            sum->running_ns};
    if (sum->lost_counter)
        figure.state = FIGURE_LOST_COUNTER;
    else if (sum->unseen_ns && sum->unseen_ns >= sum->enabled_ns)
        figure.state = FIGURE_NOT_COUNTED;
    else if (sum->unseen_ns)
        figure.value = (uint64_t)((unsigned __int128)sum->estimate * sum->enabled_ns /
                                  (sum->enabled_ns - sum->unseen_ns));
    return figure;
}
