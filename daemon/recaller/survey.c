#include "recaller/survey.h"

#include <stdlib.h>

#include "base/sorted.h"
#include "base/text.h"
#include "ipc/match.h"

#define LIST_HINT "`pcctl recall --list` shows what it has"
/* The newest samples may still be on their way. */
#define LAG_NS (5 * (int64_t)NS_PER_S)

enum {
    MAX_WARNINGS = 32,
    MAX_GAPS_TOLD = 3,
    SHORTEST_GAP_S = 1,
};

static void free_tenant(void *element)
{
    struct tenant *tenant = element;
    message_free(tenant->facts);
    g_array_unref(tenant->ends);
    g_array_unref(tenant->bursts);
    g_free(tenant);
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    g_array_unref(survey->playback.files);
    g_hash_table_unref(survey->by_identity);
    g_ptr_array_unref(survey->tenants);
    g_array_unref(survey->covered);
    g_ptr_array_unref(survey->warnings);
    g_free(survey);
}

/* Takes over the warning. */
static void warn(struct survey *survey, Pcd__Warning *warning)
{
    bool is_new = survey->warnings->len < MAX_WARNINGS;
    for (guint i = 0; i < survey->warnings->len; i++)
        is_new &=
            !g_str_equal(((Pcd__Warning *)survey->warnings->pdata[i])->message, warning->message);
    if (is_new)
        g_ptr_array_add(survey->warnings, warning);
    else
        message_free(warning);
}

void survey_note_damage(struct survey *survey, struct store_file file, const struct error *why)
{
    g_autofree char *name = store_file_name(file);
    warn(survey, wire_warning_new("damaged_segment", "",
                                  "the store's file %s may be wrong or missing in part: %s", name,
                                  why->cause));
}

void survey_write_warnings(const struct survey *survey, GByteArray *out)
{
    for (guint i = 0; i < survey->warnings->len; i++) {
        Pcd__Frame frame =
            WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, survey->warnings->pdata[i]);
        frame_append(out, &frame.base);
    }
}

/* ---- Reading ---- */

static bool is_visible(const Ipc__Recall *order, const Pcd__Container *container)
{
    return (!order->grant->only_self ||
            (*order->own_id && g_str_equal(container->id, order->own_id))) &&
           match_grant(order->grant, container);
}

static struct tenant *find_tenant(const struct survey *survey, const Pcd__Container *container)
{
    g_autofree char *identity = g_strconcat(container->id, "\n", container->name, NULL);
    return is_visible(survey->order, container) ? g_hash_table_lookup(survey->by_identity, identity)
                                                : NULL;
}

const struct tenant *survey_tenant(const struct survey *survey, const struct stint *stint)
{
    const struct tenant *tenant = find_tenant(survey, stint->facts->container);
    return tenant && tenant->is_selected ? tenant : NULL;
}

static struct tenant *add_tenant(struct survey *survey, const Pcd__Container *container)
{
    const Pcd__RecallRequest *request = survey->order->request;
    Pcd__Container bare = *container;
    bare.n_labels = 0;
    bare.pid = survey->order->grant->only_self ? 0 : bare.pid;
    struct tenant *tenant = g_new(struct tenant, 1);
    *tenant = (struct tenant){message_copy(&bare.base), survey->tenants->len + 1,
                              match_selectors(request->targets, request->n_targets, container),
                              .ends = g_array_new(false, false, sizeof(int64_t)),
                              .bursts = g_array_new(false, false, sizeof(struct period))};
    g_ptr_array_add(survey->tenants, tenant);
    g_hash_table_insert(survey->by_identity,
                        g_strconcat(container->id, "\n", container->name, NULL), tenant);
    return tenant;
}

/* Joins it to the last one, if they touch. */
static void add_period(GArray *periods, struct period period)
{
    struct period *last =
        periods->len ? &g_array_index(periods, struct period, periods->len - 1) : NULL;
    if (last && period.from_ns >= last->from_ns &&
        period.from_ns <= last->until_ns + SHORTEST_GAP_S * (int64_t)NS_PER_S)
        last->until_ns = MAX(last->until_ns, period.until_ns);
    else
        g_array_append_val(periods, period);
}

static void take_stint(struct survey *survey, const struct stored_segment *segment,
                       const struct stint *stint)
{
    struct period sampled = period_within(segment->period, stint->life);
    struct period seen = period_within(sampled, survey->playback.period);
    struct tenant *tenant = find_tenant(survey, stint->facts->container);
    if (!tenant && period_ns(seen) && is_visible(survey->order, stint->facts->container)) {
        tenant = add_tenant(survey, stint->facts->container);
        tenant->seen = seen;
    }
    if (!tenant)
        return;
    if (period_ns(seen))
        tenant->seen = (struct period){MIN(tenant->seen.from_ns, seen.from_ns),
                                       MAX(tenant->seen.until_ns, seen.until_ns)};
    if (segment->file.is_burst) {
        add_period(tenant->bursts, sampled);
        return;
    }
    if (stint->end)
        g_array_append_val(tenant->ends, stint->life.until_ns);
    tenant->is_running = !stint->end;
}

/* The others may name a container, or a path in one, and do not say whose they are. */
static bool tells_of_the_host(const char *code)
{
    return g_strv_contains(
        (const char *[]){"engine_lost", "lost_side_band", "names_late", "store_fault", NULL}, code);
}

static bool may_be_growing(const struct survey *survey, const struct stored_segment *segment)
{
    const GArray *files = survey->playback.files;
    for (guint i = 0; !segment->file.is_burst && i < files->len; i++) {
        struct store_file other = g_array_index(files, struct store_file, i);
        if (!other.is_burst && other.store_ns > segment->file.store_ns)
            return false;
    }
    return survey->now_ns - segment->period.until_ns < LAG_NS;
}

static bool take_segment(void *context, struct stored_segment *segment,
                         G_GNUC_UNUSED struct error *err)
{
    struct survey *survey = context;
    struct period covered = period_within(segment->period, survey->playback.period);
    for (guint i = 0; i < segment->stints->len; i++)
        take_stint(survey, segment, segment->stints->pdata[i]);
    for (guint i = 0; i < segment->remarks->len; i++) {
        const Pcd__Frame *frame = segment->remarks->pdata[i];
        if (frame->body_case == PCD__FRAME__BODY_WARNING &&
            (store_warning_lasts(frame->warning->code) ||
             (period_ns(covered) && tells_of_the_host(frame->warning->code))))
            warn(survey, message_copy(&frame->warning->base));
    }
    if (!period_ns(covered) || segment->file.is_burst)
        return true;
    add_period(survey->covered, covered);
    if (segment->is_cut && period_holds(covered, segment->period.until_ns) &&
        !may_be_growing(survey, segment)) {
        g_autofree char *name = store_file_name(segment->file);
        warn(survey, wire_warning_new(
                         "torn_segment", "",
                         "the store's file %s stops short, as after a crash; it is whole up to %s",
                         name, store_time(segment->period.until_ns).text));
    }
    int64_t step_ns =
        segment->period.from_ns - CLAMP(segment->header->start_unix_ns, 0, INT64_MAX / 2);
    if (llabs(step_ns) > 2 * STORE_STEP_NS && !survey->step_ns)
        survey->step_ns = step_ns;
    return true;
}

static void on_damage(void *survey, struct store_file file, const struct error *why)
{
    survey_note_damage(survey, file, why);
}

/* ---- Findings ---- */

static void warn_of_gaps(struct survey *survey)
{
    const GArray *covered = survey->covered;
    struct period whole = survey->playback.period;
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned n_gaps = 0;
    int64_t from_ns = whole.from_ns;
    for (guint i = 0; i <= covered->len; i++) {
        struct period next = i < covered->len ? g_array_index(covered, struct period, i)
                                              : (struct period){whole.until_ns, whole.until_ns};
        bool is_lag = i == covered->len && survey->now_ns - from_ns < LAG_NS;
        if (!is_lag && next.from_ns - from_ns > SHORTEST_GAP_S * (int64_t)NS_PER_S &&
            n_gaps++ < MAX_GAPS_TOLD)
            g_string_append_printf(text, "%s from %s to %s", n_gaps > 1 ? ", or" : "",
                                   store_time(from_ns).text, store_time(next.from_ns).text);
        from_ns = MAX(from_ns, next.until_ns);
    }
    if (n_gaps > MAX_GAPS_TOLD)
        g_string_append_printf(text, ", or in %u more gaps", n_gaps - MAX_GAPS_TOLD);
    if (n_gaps)
        warn(survey, wire_warning_new("recorder_gap",
                                      "it was not running or could not save then, or that part has "
                                      "been let go; pcd's log says which",
                                      "the flight recorder has nothing%s", text->str));
}

/* One that has no end may have left the recorder's scope, or ended while pcd was away. */
static void settle_states(const struct survey *survey)
{
    int64_t last_ns = survey->playback.period.until_ns - LAG_NS;
    for (guint i = 0; i < survey->covered->len; i++)
        last_ns = MAX(last_ns, g_array_index(survey->covered, struct period, i).until_ns);
    for (guint i = 0; i < survey->tenants->len; i++) {
        struct tenant *tenant = survey->tenants->pdata[i];
        tenant->is_running &= tenant->seen.until_ns >= last_ns;
    }
}

static bool is_named(const struct survey *survey, const struct tenant *tenant,
                     const Pcd__Selector *selector)
{
    return selector->kind == PCD__SELECTOR__KIND__SELF
               ? g_str_equal(tenant->facts->id, survey->order->own_id)
               : selector->kind == PCD__SELECTOR__KIND__CONTAINER &&
                     g_str_equal(tenant->facts->name, selector->text);
}

static bool has_id(const struct tenant *tenant, const Pcd__Selector *selector)
{
    return selector->kind == PCD__SELECTOR__KIND__CONTAINER &&
           g_str_has_prefix(tenant->facts->id, selector->text);
}

/* A name goes before the start of an ID. */
static bool select_named(struct survey *survey, const Pcd__Selector *selector, struct error *err)
{
    bool is_a_name = false;
    for (guint i = 0; i < survey->tenants->len; i++)
        is_a_name |= is_named(survey, survey->tenants->pdata[i], selector);
    const char *id = NULL;
    for (guint i = 0; i < survey->tenants->len; i++) {
        struct tenant *tenant = survey->tenants->pdata[i];
        if (!(is_a_name ? is_named(survey, tenant, selector) : has_id(tenant, selector)))
            continue;
        if (!is_a_name && id && !g_str_equal(id, tenant->facts->id))
            return error_set(err, ERROR_NOT_FOUND, 0, "give more of the ID, or the name",
                             "several containers have an ID that begins with \"%s\"",
                             selector->text);
        id = tenant->facts->id;
        tenant->is_selected = true;
    }
    return true;
}

static bool has_nothing(const struct survey *survey, const char *what, struct error *err)
{
    struct period period = survey->playback.period;
    return error_set(err, ERROR_NOT_FOUND, 0, LIST_HINT,
                     "the flight recorder has nothing of %s from %s to %s", what,
                     store_time(period.from_ns).text, store_time(period.until_ns).text);
}

static bool check_named(const struct survey *survey, const Pcd__Selector *selector,
                        struct error *err)
{
    struct text_guess guess = {.typed = selector->text};
    for (guint i = 0; i < survey->tenants->len; i++) {
        const struct tenant *tenant = survey->tenants->pdata[i];
        if (is_named(survey, tenant, selector) || has_id(tenant, selector))
            return true;
        text_guess_consider(&guess, tenant->facts->name);
    }
    if (selector->kind == PCD__SELECTOR__KIND__SELF)
        return has_nothing(survey, "the caller's own container", err);
    g_autofree char *what = g_strdup_printf("a container \"%s\"", selector->text);
    has_nothing(survey, what, err);
    return guess.best && error_hint(err, "did you mean \"%s\"? " LIST_HINT, guess.best);
}

bool survey_check(const struct survey *survey, struct error *err)
{
    const Pcd__RecallRequest *request = survey->order->request;
    for (size_t i = 0; i < request->n_targets; i++)
        if (!match_flag(request->targets[i]) && !check_named(survey, request->targets[i], err))
            return false;
    for (guint i = 0; i < survey->tenants->len; i++)
        if (((struct tenant *)survey->tenants->pdata[i])->is_selected)
            return true;
    return has_nothing(survey, "any such container", err);
}

static int64_t resolve_time(int64_t asked_ns, int64_t now_ns)
{
    return CLAMP(asked_ns > 0 ? asked_ns : now_ns + asked_ns, 0, now_ns);
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct period *)left)->from_ns, ((const struct period *)right)->from_ns);
}

struct survey *survey_new(const Ipc__Recall *order, int folder, int64_t now_ns, struct error *err)
{
    const Pcd__RecallRequest *request = order->request;
    OWNED(survey) survey = g_new(struct survey, 1);
    *survey = (struct survey){
        {folder,
         store_file_list(folder),
         {resolve_time(request->since_ns, now_ns), resolve_time(request->until_ns, now_ns)},
         true,
         take_segment,
         on_damage,
         survey},
        order,
        g_ptr_array_new_with_free_func(free_tenant),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_array_new(false, false, sizeof(struct period)),
        .warnings = g_ptr_array_new_with_free_func(message_free),
        .now_ns = now_ns,
    };
    if (!period_ns(survey->playback.period)) {
        error_set(err, ERROR_USAGE, 0, "--since must be in the past, and before --until",
                  "there is no time from %s to %s, by pcd's clock",
                  store_time(survey->playback.period.from_ns).text,
                  store_time(survey->playback.period.until_ns).text);
        return NULL;
    }
    playback_run(&survey->playback, err);
    for (size_t i = 0; i < request->n_targets; i++)
        if (!select_named(survey, request->targets[i], err))
            return NULL;
    g_array_sort(survey->covered, by_start);
    warn_of_gaps(survey);
    settle_states(survey);
    if (survey->step_ns)
        warn(survey,
             wire_warning_new("clock_step", "",
                              "the clock has been stepped by %+.0f s since some of this was "
                              "recorded; all times are by the present clock",
                              (double)survey->step_ns / NS_PER_S));
    return MOVE(survey);
}
