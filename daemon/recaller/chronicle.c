#include "recaller/chronicle.h"

#include <math.h>

#include "base/sorted.h"

enum {
    MAX_NAMES = 1000,
    MAX_TRIGGERS = 4096,
};

struct step {
    double measured_ns;
    double cpu_ns;
    double periods;
    double throttled_periods;
};

struct strand {
    const struct tenant *last;
    struct period seen;
    GArray *triggers;
    struct step steps[];
};

struct chronicle {
    const struct survey *survey;
    uint32_t n_steps;
    int64_t step_ns;
    GHashTable *by_name;
};

static void add_usage(const struct chronicle *c, struct strand *strand, struct period span,
                      const Pcd__Usage *usage)
{
    struct period whole = c->survey->playback.period;
    struct period left = period_within(span, whole);
    while (period_ns(left)) {
        int64_t index = (left.from_ns - whole.from_ns) / c->step_ns;
        struct period part = {left.from_ns,
                              MIN(left.until_ns, whole.from_ns + (index + 1) * c->step_ns)};
        double share = (double)period_ns(part) / (double)period_ns(span);
        struct step *step = &strand->steps[index];
        step->measured_ns += (double)period_ns(part);
        step->cpu_ns += share * (double)usage->cgroup_cpu_ns;
        step->periods += share * (double)usage->periods;
        step->throttled_periods += share * (double)usage->throttled_periods;
        left.from_ns = part.until_ns;
    }
}

static bool take_segment(void *context, struct stored_segment *segment,
                         G_GNUC_UNUSED struct error *err)
{
    const struct chronicle *c = context;
    for (guint i = 0; !segment->file.is_burst && i < segment->stints->len; i++) {
        const struct stint *stint = segment->stints->pdata[i];
        const struct tenant *tenant = survey_tenant(c->survey, stint);
        struct strand *strand =
            tenant ? g_hash_table_lookup(c->by_name, tenant->facts->name) : NULL;
        for (guint j = 0; strand && j < stint->usages->len; j++) {
            const Pcd__Usage *usage = &g_array_index(stint->usages, Pcd__Usage, j);
            if (usage->has_cgroup)
                add_usage(c, strand, stored_segment_span(segment, usage), usage);
        }
    }
    return true;
}

static void write_strand(const struct chronicle *c, const struct strand *strand, GByteArray *out)
{
    g_autofree float *cpus = g_new(float, c->n_steps);
    g_autofree float *throttled = g_new(float, c->n_steps);
    for (uint32_t i = 0; i < c->n_steps; i++) {
        const struct step *step = &strand->steps[i];
        cpus[i] = step->measured_ns > 0 ? (float)(step->cpu_ns / step->measured_ns) : NAN;
        throttled[i] = step->periods > 0 ? (float)(step->throttled_periods / step->periods)
                       : isnan(cpus[i])  ? NAN
                                         : 0;
    }
    Pcd__Container container = *strand->last->facts;
    container.host = c->survey->order->host;
    container.state = strand->last->is_running ? "running" : "ended";
    Pcd__History history = PCD__HISTORY__INIT;
    history.container = &container;
    history.first_unix_ns = strand->seen.from_ns;
    history.last_unix_ns = strand->seen.until_ns;
    history.start_unix_ns = c->survey->playback.period.from_ns;
    history.step_ns = (uint64_t)c->step_ns;
    history.cpus = cpus;
    history.throttled = throttled;
    history.n_cpus = history.n_throttled = c->n_steps;
    history.trigger_unix_ns = (int64_t *)strand->triggers->data;
    history.n_trigger_unix_ns = MIN(strand->triggers->len, MAX_TRIGGERS);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_HISTORY, history, &history);
    frame_append(out, &frame.base);
}

/* One whose end had not yet been stored seems to last as long as its successor. */
static int latest_first(const void *left, const void *right)
{
    struct period a = (*(struct tenant *const *)left)->seen;
    struct period b = (*(struct tenant *const *)right)->seen;
    return a.until_ns == b.until_ns ? COMPARE(b.from_ns, a.from_ns)
                                    : COMPARE(b.until_ns, a.until_ns);
}

static void free_strand(void *element)
{
    g_array_unref(((struct strand *)element)->triggers);
    g_free(element);
}

/* Gives false if there is no room for its name. */
static bool enrol(const struct chronicle *c, const struct tenant *tenant, GPtrArray *strands)
{
    struct strand *strand = g_hash_table_lookup(c->by_name, tenant->facts->name);
    if (!strand && strands->len == MAX_NAMES)
        return false;
    if (!strand) {
        strand = g_malloc0(sizeof *strand + c->n_steps * sizeof *strand->steps);
        *strand = (struct strand){tenant, tenant->seen, g_array_new(false, false, sizeof(int64_t))};
        g_ptr_array_add(strands, strand);
        g_hash_table_insert(c->by_name, tenant->facts->name, strand);
    }
    strand->seen.from_ns = MIN(strand->seen.from_ns, tenant->seen.from_ns);
    for (guint i = 0; i < tenant->bursts->len; i++) {
        int64_t fired_ns = g_array_index(tenant->bursts, struct period, i).from_ns;
        if (period_holds(c->survey->playback.period, fired_ns))
            g_array_append_val(strand->triggers, fired_ns);
    }
    return true;
}

void chronicle_write(const struct survey *survey, uint32_t n_steps, GByteArray *out)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    struct chronicle c = {survey, n_steps,
                          (period_ns(survey->playback.period) + n_steps - 1) / n_steps, by_name};
    g_autoptr(GPtrArray) tenants = g_ptr_array_new();
    g_ptr_array_extend(tenants, survey->tenants, NULL, NULL);
    g_ptr_array_sort(tenants, latest_first);
    g_autoptr(GPtrArray) strands = g_ptr_array_new_with_free_func(free_strand);
    bool is_whole = true;
    for (guint i = 0; i < tenants->len; i++)
        if (((struct tenant *)tenants->pdata[i])->is_selected)
            is_whole &= enrol(&c, tenants->pdata[i], strands);
    struct playback playback = {survey->playback.folder,
                                survey->playback.files,
                                survey->playback.period,
                                true,
                                take_segment,
                                NULL,
                                &c};
    playback_run(&playback, &(struct error){0});
    for (guint i = 0; i < strands->len; i++)
        write_strand(&c, strands->pdata[i], out);
    if (is_whole)
        return;
    OWNED_MESSAGE(Pcd__Warning) warning =
        wire_warning_new("too_many_containers", "name a target, or a shorter time",
                         "only the latest %d containers are listed", MAX_NAMES);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, warning);
    frame_append(out, &frame.base);
}
