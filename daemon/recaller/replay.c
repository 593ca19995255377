#include "recaller/replay.h"

#include <errno.h>

#include "base/pair_map.h"
#include "recaller/sieve.h"

struct replay {
    struct survey *survey;
    int stream;
    struct period period; /* in which it has anything; times are sent from its start */
    uint32_t n_segments;
    struct pair_map target_ids; /* by run and tenant */
    GPtrArray *tenants;         /* of each of those IDs, from 1 */
    struct pair_map serials;    /* by PID and target ID: a burst numbers its processes afresh */
    GHashTable *notes_sent;
    /* Of the segment in hand: */
    const struct stored_segment *segment;
    GHashTable *new_ids;
    GByteArray *out;
};

static void put(const struct replay *r, const Pcd__Frame *frame)
{
    frame_append(r->out, &frame->base);
}

static uint64_t sent_time(const struct replay *r, int64_t unix_ns)
{
    return (uint64_t)(CLAMP(unix_ns, r->period.from_ns, r->period.until_ns) - r->period.from_ns);
}

/* A run of a container has one ID, whichever recordings it comes from. */
static uint32_t target_id(struct replay *r, const struct tenant *tenant, const struct stint *stint)
{
    uint64_t run = 0;
    for (guint i = 0; i < tenant->ends->len; i++)
        run += g_array_index(tenant->ends, int64_t, i) < stint->life.from_ns;
    uint32_t id = pair_map_get(&r->target_ids, run, tenant->number);
    if (!id) {
        id = r->tenants->len;
        g_ptr_array_add(r->tenants, (void *)tenant);
        pair_map_put(&r->target_ids, run, tenant->number, id);
    }
    return id;
}

static uint64_t part_of(uint64_t amount, double share)
{
    return (uint64_t)((double)MIN(amount, INT64_MAX) * share + 0.5);
}

/* A reading that straddles an end of the period is taken to have been steady. */
static void put_usage(const struct replay *r, uint32_t id, Pcd__Usage usage)
{
    struct period whole = stored_segment_span(r->segment, &usage);
    struct period part = period_within(whole, r->period);
    if (!period_ns(part))
        return;
    double share = (double)period_ns(part) / (double)period_ns(whole);
    usage.base.n_unknown_fields = 0;
    usage.target = id;
    usage.start_ns = sent_time(r, part.from_ns);
    usage.end_ns = sent_time(r, part.until_ns);
    uint64_t *amounts[] = {&usage.charged_ns, &usage.cgroup_cpu_ns, &usage.periods,
                           &usage.throttled_periods, &usage.waited_ns};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        *amounts[i] = part_of(*amounts[i], share);
    put(r, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_USAGE, usage, &usage));
}

static void put_stint(struct replay *r, const struct tenant *tenant, const struct stint *stint)
{
    Pcd__Target target = *stint->facts;
    target.id = target_id(r, tenant, stint);
    target.container = tenant->facts;
    target.start_ns = sent_time(r, stint->life.from_ns);
    put(r, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_TARGET, target, &target));
    g_hash_table_insert(r->new_ids, GUINT_TO_POINTER(stint->facts->id),
                        GUINT_TO_POINTER(target.id));
    if (r->segment->file.is_burst) /* the standing recording says the rest */
        return;
    for (guint i = 0; i < stint->usages->len; i++)
        put_usage(r, target.id, g_array_index(stint->usages, Pcd__Usage, i));
    if (!stint->end || !period_holds(r->survey->playback.period, stint->life.until_ns))
        return;
    Pcd__TargetEnd end = *stint->end;
    end.target = target.id;
    end.time_ns = sent_time(r, stint->life.until_ns);
    put(r, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_TARGET_END, target_end, &end));
    /* Time has passed, so that a reader takes its next run for a restart. */
    Pcd__Batch mark = PCD__BATCH__INIT;
    mark.through_ns = end.time_ns;
    put(r, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_BATCH, batch, &mark));
}

static void put_header(struct replay *r)
{
    Pcd__Segment header = *r->segment->header;
    header.index = r->n_segments++;
    header.start_ns = sent_time(r, r->segment->period.from_ns);
    header.start_unix_ns = r->period.from_ns + (int64_t)header.start_ns;
    header.is_recalled = true;
    header.may_trace = g_str_equal(header.capture, "bpf") &&
                       r->survey->order->grant->level >= IPC__LEVEL__LEVEL_TRACE;
    put(r, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_SEGMENT, segment, &header));
}

static bool keeps_process(void *context, Pcd__Process *process)
{
    struct replay *r = context;
    process->target =
        GPOINTER_TO_UINT(g_hash_table_lookup(r->new_ids, GUINT_TO_POINTER(process->target)));
    if (!process->target)
        return false;
    process->serial = pair_map_get(&r->serials, process->pid, process->target);
    if (!process->serial) {
        process->serial = r->serials.count + 1;
        pair_map_put(&r->serials, process->pid, process->target, (uint32_t)process->serial);
    }
    if (r->survey->order->grant->only_self)
        process->pid = 0;
    return true;
}

/* While a burst lasts, its samples take the place of the standing recording's. */
static bool keeps_sample(void *context, uint32_t target, uint64_t *time_ns)
{
    const struct replay *r = context;
    const GArray *bursts = ((const struct tenant *)r->tenants->pdata[target])->bursts;
    int64_t unix_ns = stored_segment_time(r->segment, *time_ns);
    bool is_in_burst = false;
    for (guint i = 0; i < bursts->len && !is_in_burst; i++)
        is_in_burst = period_holds(g_array_index(bursts, struct period, i), unix_ns);
    *time_ns = sent_time(r, unix_ns);
    return is_in_burst == r->segment->file.is_burst && period_holds(r->period, unix_ns);
}

static bool flush(const struct replay *r, struct error *err)
{
    bool ok = io_write_all(r->stream, r->out->data, r->out->len);
    g_byte_array_set_size(r->out, 0);
    return ok || error_set(err, ERROR_CLOSED, errno, NULL, "the client has gone");
}

/* A burst's file is of one container, and its first segment has a note that says why. */
static void put_notes(struct replay *r, const struct stored_segment *segment)
{
    const struct tenant *tenant =
        segment->stints->len ? survey_tenant(r->survey, segment->stints->pdata[0]) : NULL;
    bool is_wanted = false;
    for (guint i = 0; tenant && segment->file.is_burst && i < tenant->bursts->len; i++) {
        struct period burst = g_array_index(tenant->bursts, struct period, i);
        is_wanted |= period_ns(period_within(burst, segment->period)) &&
                     period_ns(period_within(burst, r->period));
    }
    for (guint i = 0; is_wanted && i < segment->remarks->len; i++) {
        const Pcd__Frame *frame = segment->remarks->pdata[i];
        if (frame->body_case == PCD__FRAME__BODY_NOTE &&
            g_hash_table_add(r->notes_sent, g_strdup(frame->note)))
            put(r, frame);
    }
}

static bool take_segment(void *context, struct stored_segment *segment, struct error *err)
{
    struct replay *r = context;
    r->segment = segment;
    put_notes(r, segment);
    g_hash_table_remove_all(r->new_ids);
    /* An end is reported a little after it happens. */
    bool is_wanted = period_ns(period_within(segment->period, r->survey->playback.period));
    for (guint i = 0; is_wanted && i < segment->stints->len; i++) {
        const struct stint *stint = segment->stints->pdata[i];
        const struct tenant *tenant = survey_tenant(r->survey, stint);
        if (!tenant || !period_ns(period_within(stint->life, r->period)))
            continue;
        if (!g_hash_table_size(r->new_ids))
            put_header(r);
        put_stint(r, tenant, stint);
    }
    if (!g_hash_table_size(r->new_ids))
        return true;
    if (r->n_segments == 1)
        put(r, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_ARMED, armed,
                                      &(Pcd__Armed)PCD__ARMED__INIT));
    struct sieve_rules rules = {keeps_process, keeps_sample, r, r->survey->order->grant->only_self,
                                sent_time(r, segment->period.until_ns)};
    bool is_sound = sieve_write(segment->batches, &rules, r->out, err);
    return flush(r, err) && is_sound;
}

static void on_damage(void *context, struct store_file file, const struct error *why)
{
    survey_note_damage(((struct replay *)context)->survey, file, why);
}

bool replay_write(struct survey *survey, int stream, uint64_t *end_ns, struct error *err)
{
    g_autoptr(GPtrArray) tenants = g_ptr_array_new();
    g_autoptr(GHashTable) notes_sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) new_ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GByteArray) out = g_byte_array_new();
    struct replay r = {survey,
                       stream,
                       {INT64_MAX, 0},
                       .tenants = tenants,
                       .notes_sent = notes_sent,
                       .new_ids = new_ids,
                       .out = out};
    g_ptr_array_add(tenants, NULL);
    for (guint i = 0; i < survey->tenants->len; i++) {
        const struct tenant *tenant = survey->tenants->pdata[i];
        if (tenant->is_selected)
            r.period = (struct period){MIN(r.period.from_ns, tenant->seen.from_ns),
                                       MAX(r.period.until_ns, tenant->seen.until_ns)};
    }
    struct playback playback = {survey->playback.folder,
                                survey->playback.files,
                                r.period,
                                false,
                                take_segment,
                                on_damage,
                                &r};
    bool ok = playback_run(&playback, err) && flush(&r, err);
    pair_map_clear(&r.target_ids);
    pair_map_clear(&r.serials);
    *end_ns = (uint64_t)period_ns(r.period);
    return ok && (r.n_segments ||
                  error_set(err, ERROR_NOT_FOUND, 0, "raise `max-size` or `max-age` in [recorder]",
                            "the flight recorder let go of that time while it was being read"));
}
