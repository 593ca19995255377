#include "worker/pipeline.h"

#include "base/clock.h"
#include "worker/modes/tracing.h"
#include "worker/roster.h"

/* How long a segment that is over waits for its names. Samples are parked meanwhile, so only the
 * last one can afford to wait long. */
enum {
    NAMES_WAIT_S = 1,
    LAST_NAMES_WAIT_S = 20,
};

enum {
    /* Asking costs several wake-ups for each file. So once fewer than one sample in so many brings
     * a new address, those wait for company. */
    SAMPLES_PER_NEW_SITE = 8,
    NEW_SITES_WAIT_S = 8,
    /* In a recording that stands, they also wait until so many samples have come. */
    FEW_STANDING_SAMPLES = 200,
};

/* Times here count from the recording's start. Those in records do not. */
struct pipeline {
    struct broker_link *broker;
    struct drain *drain;
    Ipc__Start *start;
    struct roster *roster;
    struct module_table *modules;
    struct workshop *workshop;
    struct process_table *processes;
    struct sampler *sampler;
    struct namer_link *namer;
    struct outlet *outlet;
    struct warnings *warnings;
    struct segment *segment; /* NULL once the stream has ended */
    struct desk *desk;
    struct tracing *tracing; /* both are NULL in the mode `cpu` */
    uint64_t segment_end_ns;
    uint64_t closing_since_ns; /* on the clock; 0 while the segment takes samples */
    struct haul haul;
    size_t n_done;       /* of its records */
    uint64_t through_ns; /* everything up to here has been processed */
    Pcd__End *end;
    uint64_t ending_ns;         /* on the clock: a haul from before this lacks the last records */
    int64_t n_lost_unannounced; /* a ring tells of a loss only at its next record, if one comes */
    /* Since the namer was last sent its questions: */
    uint64_t asked_ns;
    uint64_t n_samples;
    uint64_t n_new_sites;
    bool is_tick_due;
    bool owes_batch;
};

static uint64_t since_origin(const struct pipeline *p, uint64_t clock_ns)
{
    return clock_since(p->start->origin_ns, clock_ns);
}

static void put_target(struct pipeline *p, Pcd__Target *target)
{
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_TARGET, target, target);
    outlet_put(p->outlet, &frame);
}

/* ---- Notices ---- */

static void meet_members(struct pipeline *p, const Ipc__Members *members)
{
    const struct roster_entry *entry = roster_find(p->roster, members->target);
    for (size_t i = 0; entry && i < members->n_pids; i++) {
        process_table_meet(p->processes, members->target, members->pids[i],
                           p->start->origin_ns + entry->facts->start_ns);
        if (p->tracing)
            tracing_meet(p->tracing, members->pids[i]);
    }
}

static void adopt(struct pipeline *p, uint32_t pid)
{
    if (p->start->awaits_adoption)
        roster_adopt(p->roster, pid, p->start->adopts_children);
    p->start->awaits_adoption = false;
}

static void handle_notice(struct pipeline *p, const Ipc__ToWorker *notice)
{
    for (size_t i = 0; i < notice->n_usages; i++)
        outlet_put(p->outlet, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_USAGE, usage,
                                                     notice->usages[i]));
    struct roster_entry *entry;
    switch (notice->body_case) {
    case IPC__TO_WORKER__BODY_TICK:
        p->is_tick_due = true;
        break;
    case IPC__TO_WORKER__BODY_ATTACH:
        roster_add(p->roster, notice->attach);
        put_target(p, notice->attach->target);
        break;
    case IPC__TO_WORKER__BODY_EVENT_IDS:
        roster_add_events(p->roster, notice->event_ids);
        break;
    case IPC__TO_WORKER__BODY_MEMBERS:
        meet_members(p, notice->members);
        break;
    case IPC__TO_WORKER__BODY_FORWARD:
        if (!p->tracing || tracing_hear(p->tracing, notice->forward))
            outlet_put(p->outlet, notice->forward);
        if (notice->forward->body_case == PCD__FRAME__BODY_TARGET_END &&
            (entry = roster_find(p->roster, notice->forward->target_end->target)))
            entry->end_is_sent = true;
        break;
    case IPC__TO_WORKER__BODY_RELEASE:
        if ((entry = roster_find(p->roster, notice->release->target)))
            entry->release_ns = notice->release->time_ns;
        if (p->tracing)
            tracing_note_death(p->tracing);
        break;
    case IPC__TO_WORKER__BODY_N_LOST:
        p->n_lost_unannounced += (int64_t)notice->n_lost;
        break;
    case IPC__TO_WORKER__BODY_ADOPT:
        adopt(p, notice->adopt->pid);
        break;
    case IPC__TO_WORKER__BODY_FINISH:
        adopt(p, 0);
        p->end = message_copy(&notice->finish->base);
        if (p->tracing)
            tracing_end(p->tracing, p->start->origin_ns + p->end->time_ns);
        p->ending_ns = clock_now_ns();
        break;
    default:
        break;
    }
}

static void handle_notices(struct pipeline *p)
{
    for (;;) {
        OWNED_FD none = -1;
        OWNED_MESSAGE(Ipc__ToWorker) notice = broker_link_next_notice(p->broker, &none);
        if (!notice)
            return;
        handle_notice(p, notice);
    }
}

/* ---- Records ---- */

/* Whether another event already samples this thread on this CPU. That happens only with events on
 * threads: one that starts while they are being opened can both inherit some and be given some. */
static bool is_duplicate(const struct pipeline *p, const struct sample *sample,
                         const struct record *record)
{
    const Pcd__Segment *facts = p->start->segment;
    struct thread *thread = sample->thread;
    if (!roster_has_per_thread_events(p->roster) || !thread->tid ||
        record->cpu > p->start->last_cpu)
        return false;
    if (!thread->event_by_cpu)
        thread->event_by_cpu = g_new0(uint64_t, (p->start->last_cpu + 1) * facts->n_series);
    uint64_t *first = &thread->event_by_cpu[record->cpu * facts->n_series + sample->series];
    if (!*first)
        *first = record->event_id;
    return *first != record->event_id;
}

static void handle_sample(struct pipeline *p, uint32_t target, const struct record *record)
{
    if (outlet_is_backed_up(p->outlet)) {
        segment_add_losses(p->segment, (struct losses){.dropped = record->sample.weight});
        return;
    }
    struct sample sample = {
        .time_ns = since_origin(p, record->time_ns),
        .thread = process_table_thread(p->processes, target, record),
        .series = roster_series(p->roster, record),
    };
    if (is_duplicate(p, &sample, record))
        return;
    uint64_t fixed = p->start->segment->series[sample.series]->period;
    sample.period = (fixed ? fixed : MAX(record->sample.period, 1)) * record->sample.weight;
    sample.has_own_period = sample.period != fixed;
    segment_add_losses(p->segment, (struct losses){.thinned = record->sample.weight - 1});
    /* An interrupt can skid into the kernel, and the BPF sampler then takes its frames too. */
    bool hides_kernel =
        p->start->segment->series[sample.series]->excludes_kernel && drain_live_control(p->drain);
    sampler_walk(p->sampler, record, hides_kernel, &sample);
    segment_add_sample(p->segment, &sample);
    p->n_samples++;
    for (size_t i = 0; i < sample.n_frames; i++) {
        if (sample.frames[i]->naming == SITE_UNASKED) {
            namer_link_ask(p->namer, sample.frames[i]);
            p->n_new_sites++;
        }
    }
}

static void handle_record(struct pipeline *p, const struct record *record)
{
    uint32_t target = roster_claim(p->roster, record);
    if (!target)
        return;
    if (record->kind != RECORD_SAMPLE && record->kind != RECORD_TRACE)
        process_table_follow(p->processes, target, record);
    if (p->tracing)
        tracing_take(p->tracing, target, record);
    else if (record->kind == RECORD_SAMPLE)
        handle_sample(p, target, record);
}

static void take_haul(struct pipeline *p)
{
    p->haul = drain_take(p->drain);
    p->n_done = 0;
    runtime_look_at_all(p->workshop);
    /* One CPU may describe a function while another is already taking a stack that has it. */
    for (size_t i = 0; i < p->haul.n_records; i++)
        if (p->haul.records[i].kind == RECORD_CODE)
            process_table_follow(p->processes, 0, &p->haul.records[i]);
    segment_add_losses(p->segment, p->haul.losses);
    p->n_lost_unannounced -= (int64_t)p->haul.losses.lost;
    if (p->haul.lost_side_band) {
        process_table_doubt_all(p->processes);
        warnings_put_once(
            p->warnings, WARNING_OF_RINGS, "lost_side_band",
            "processes started faster than pcd could follow, so some short ones lack stacks", "");
    }
}

/* Stops at the segment's end. */
static void handle_haul(struct pipeline *p)
{
    for (; p->n_done < p->haul.n_records; p->n_done++) {
        const struct record *record = &p->haul.records[p->n_done];
        if (since_origin(p, record->time_ns) >= p->segment_end_ns)
            break;
        handle_record(p, record);
    }
    p->through_ns = MIN(since_origin(p, p->haul.through_ns), p->segment_end_ns);
}

/* ---- Segments ---- */

static void open_segment(struct pipeline *p)
{
    Pcd__Segment header = *p->start->segment;
    header.start_ns = p->segment_end_ns;
    header.index = (uint32_t)(header.start_ns / p->start->segment_ns);
    uint64_t age_ns = clock_since(header.start_ns, since_origin(p, clock_now_ns()));
    header.start_unix_ns = (int64_t)(clock_read_ns(CLOCK_REALTIME) - age_ns);
    p->segment = segment_new(&header, p->start->hides_pids, outlet_buffer(p->outlet));
    if (p->desk)
        p->desk->segment = p->segment;
    if (header.keeps_code)
        segment_keep_code(p->segment, p->namer);
    p->segment_end_ns += p->start->segment_ns;
    const GPtrArray *targets = roster_entries(p->roster);
    for (guint i = 0; i < targets->len; i++)
        put_target(p, ((struct roster_entry *)targets->pdata[i])->facts);
}

static bool is_at_the_end(const struct pipeline *p)
{
    return p->end && p->through_ns >= p->end->time_ns && p->haul.through_ns >= p->ending_ns;
}

/* Gives false while the segment still waits for names. */
static bool close_segment(struct pipeline *p)
{
    if (p->tracing && (!p->closing_since_ns || is_at_the_end(p)))
        tracing_close_segment(p->tracing, is_at_the_end(p));
    if (!p->closing_since_ns)
        p->closing_since_ns = clock_now_ns();
    namer_link_send(p->namer);
    uint64_t waited_s = (clock_now_ns() - p->closing_since_ns) / NS_PER_S;
    if (!namer_link_is_idle(p->namer)) {
        if (waited_s < (is_at_the_end(p) ? LAST_NAMES_WAIT_S : NAMES_WAIT_S))
            return false;
        warnings_put(p->warnings, "names_late",
                     "some names were not found in time, and are missing", "");
    }
    p->closing_since_ns = 0;
    if (is_at_the_end(p) && p->n_lost_unannounced > 0)
        segment_add_losses(p->segment, (struct losses){.lost = (uint64_t)p->n_lost_unannounced});
    segment_flush(p->segment, is_at_the_end(p) ? p->end->time_ns : p->through_ns);
    segment_free(MOVE(p->segment));
    module_table_trim(p->modules);
    return true;
}

static void advance(struct pipeline *p)
{
    while (p->segment) {
        /* Records first: the broker tells whose an event is before it enables it. */
        if (p->n_done == p->haul.n_records && !p->closing_since_ns && !p->start->awaits_adoption)
            take_haul(p);
        handle_notices(p);
        handle_haul(p);
        if (!is_at_the_end(p) && p->through_ns < p->segment_end_ns) {
            if (p->haul.through_ns < p->ending_ns)
                continue;
            break;
        }
        if (!close_segment(p))
            break;
        if (!is_at_the_end(p)) {
            open_segment(p);
            continue;
        }
        Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_END, end, p->end);
        outlet_put(p->outlet, &frame);
        outlet_close(p->outlet);
    }
}

static void let_go(struct pipeline *p)
{
    const GPtrArray *targets = roster_entries(p->roster);
    for (guint i = 0; i < targets->len; i++) {
        struct roster_entry *entry = targets->pdata[i];
        if (entry->release_ns && entry->release_ns <= p->through_ns && !entry->is_released) {
            process_table_release(p->processes, entry->facts->id);
            module_table_release(p->modules, entry->facts->id);
            entry->is_released = true;
            p->asked_ns = 0; /* its files stay open until they are named */
        }
    }
    roster_sweep(p->roster);
    process_table_sweep(p->processes, p->start->origin_ns + p->through_ns,
                        roster_has_per_thread_events(p->roster));
    module_table_sweep(p->modules);
}

static void ask_for_names(struct pipeline *p)
{
    /* The wait is never long beside the age of the recording. */
    uint64_t wait_ns = MIN(p->through_ns / 4, NEW_SITES_WAIT_S * NS_PER_S);
    bool are_few = p->n_new_sites * SAMPLES_PER_NEW_SITE < p->n_samples ||
                   (p->start->round_s > 0 && p->n_samples < FEW_STANDING_SAMPLES);
    if (p->asked_ns && are_few && p->through_ns - p->asked_ns < wait_ns)
        return;
    namer_link_send(p->namer);
    p->asked_ns = p->through_ns;
    p->n_samples = p->n_new_sites = 0;
}

bool pipeline_advance(struct pipeline *p, bool must_tick)
{
    advance(p);
    if (p->tracing && !p->end && !p->closing_since_ns && tracing_look(p->tracing))
        advance(p);
    bool ticks = p->segment && (must_tick || p->is_tick_due);
    p->is_tick_due = false;
    if (ticks) {
        let_go(p);
        ask_for_names(p);
        /* Where rounds are rare, a batch waits a moment for its names, and they not for a round. */
        p->owes_batch = p->start->round_s > 0 && !p->owes_batch && !namer_link_is_idle(p->namer);
        if (!p->owes_batch)
            segment_flush(p->segment, p->through_ns);
    }
    outlet_flush(p->outlet);
    return ticks;
}

uint64_t pipeline_pause_ns(const struct pipeline *p)
{
    uint64_t pause_ns = p->segment ? workshop_pause_ns(p->workshop) : 0;
    if (!p->tracing || p->end)
        return pause_ns;
    return MIN(pause_ns ? pause_ns : UINT64_MAX, tracing_pause_ns(p->tracing));
}

bool pipeline_traces(const struct pipeline *p)
{
    return p->tracing;
}

/* ---- Names ---- */

static void on_name(void *context, struct site *site)
{
    struct pipeline *p = context;
    if (p->segment)
        segment_add_name(p->segment, site);
}

static void on_naming_problem(void *context, const struct module *module, const char *problem)
{
    struct pipeline *p = context;
    if (p->segment)
        warnings_put_naming_problem(p->warnings, module, problem);
}

static void on_naming_flaw(void *context, const struct module *module, const char *flaw)
{
    struct pipeline *p = context;
    if (p->segment)
        warnings_put_naming_flaw(p->warnings, module, flaw);
}

static void on_runtime_problem(void *warnings, const char *message, const char *hint)
{
    warnings_put_once(warnings, WARNING_OF_RUNTIME, "runtime_frames", message, hint);
}

static void on_naming_progress(void *context)
{
    struct pipeline *p = context;
    if (p->closing_since_ns && namer_link_is_idle(p->namer))
        pipeline_advance(p, false);
    if (p->owes_batch && p->segment && namer_link_is_idle(p->namer)) {
        p->owes_batch = false;
        segment_flush(p->segment, p->through_ns);
        outlet_flush(p->outlet);
    }
}

static void on_module_closed(void *namer, uint32_t id)
{
    namer_link_forget(namer, id);
}

struct pipeline *pipeline_new(struct ev_loop *loop, struct broker_link *broker, struct drain *drain,
                              const Ipc__Start *start, int stream_fd)
{
    struct pipeline *p = g_new0(struct pipeline, 1);
    p->broker = broker;
    p->drain = drain;
    p->start = message_copy(&start->base);
    p->roster = roster_new();
    p->outlet = outlet_new(loop, stream_fd);
    p->warnings = warnings_new(p->outlet);
    p->namer = namer_link_new(loop, broker,
                              (struct namer_callbacks){on_name, on_naming_problem, on_naming_flaw,
                                                       on_naming_progress, p});
    p->modules = module_table_new(broker, on_module_closed, p->namer);
    p->workshop = workshop_new(broker, drain, on_runtime_problem, p->warnings);
    p->processes = process_table_new(broker, p->modules, drain, p->workshop);
    p->sampler = sampler_new(p->modules, drain_live_control(drain));
    const struct mode *mode = mode_by_name(start->segment->series[0]->mode);
    if (mode && mode->kind != MODE_CPU) {
        p->desk = desk_new((struct desk){mode, p->start, broker, drain, p->modules, p->processes,
                                         p->sampler, p->namer, p->outlet, .warnings = p->warnings});
        p->tracing = tracing_new(p->desk);
    }
    open_segment(p);
    return p;
}

void pipeline_free(struct pipeline *p)
{
    if (!p)
        return;
    tracing_free(p->tracing);
    desk_free(p->desk);
    segment_free(p->segment);
    sampler_free(p->sampler);
    process_table_free(p->processes);
    workshop_free(p->workshop);
    module_table_free(p->modules);
    namer_link_free(p->namer);
    roster_free(p->roster);
    warnings_free(p->warnings);
    outlet_free(p->outlet);
    message_free(p->start);
    message_free(p->end);
    g_free(p);
}
