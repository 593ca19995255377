#include "worker/modes/desk.h"

#include "base/clock.h"

G_STATIC_ASSERT(LIVE_OTHER + 1 == PCD__STATE__STATE_OTHER);

struct desk *desk_new(struct desk parts)
{
    parts.store = glimpse_store_new();
    for (size_t i = 0; i < COUNT_OF(parts.rooms); i++)
        parts.rooms[i] = g_ptr_array_new();
    return g_memdup2(&parts, sizeof parts);
}

void desk_free(struct desk *desk)
{
    if (!desk)
        return;
    glimpse_store_free(desk->store);
    for (size_t i = 0; i < COUNT_OF(desk->rooms); i++)
        g_ptr_array_unref(desk->rooms[i]);
    g_free(desk);
}

static void ask_for_names(const struct desk *desk, struct site *const *sites, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sites[i]->naming == SITE_UNASKED)
            namer_link_ask(desk->namer, sites[i]);
}

struct glimpse *desk_glimpse(struct desk *desk, const struct sample *sample)
{
    ask_for_names(desk, sample->frames, sample->n_frames); /* while their files are as they were */
    return glimpse_new(desk->store, sample);
}

struct glimpse *desk_walk(struct desk *desk, const struct sign *sign)
{
    struct sample sample = {.thread = sign->thread};
    sampler_walk(desk->sampler, sign->record, false, &sample);
    return desk_glimpse(desk, &sample);
}

struct glimpse *desk_glimpse_at(struct desk *desk, struct thread *thread, struct site *site)
{
    return desk_glimpse(desk, &(struct sample){.thread = thread,
                                               .frames = &site,
                                               .n_frames = site != NULL,
                                               .walk = PCD__WALK__WALK_NO_USER_STACK});
}

struct entry entry_copy(const struct entry *entry)
{
    glimpse_ref(entry->glimpse);
    glimpse_ref(entry->second);
    if (entry->detail.symbol)
        module_ref(entry->detail.symbol->module);
    return *entry;
}

void entry_clear(void *element)
{
    struct entry *entry = element;
    glimpse_free(entry->glimpse);
    glimpse_free(entry->second);
    if (entry->detail.symbol)
        module_unref(entry->detail.symbol->module);
    *entry = (struct entry){0};
}

void desk_put(struct desk *desk, const struct entry *entry)
{
    if (!entry->weight)
        return;
    /* What is written only at the end is bounded by itself. */
    if (outlet_is_backed_up(desk->outlet) && !desk->is_closing) {
        segment_add_losses(desk->segment, (struct losses){.dropped = 1});
        return;
    }
    struct sample second = {0};
    if (entry->second)
        glimpse_recall(entry->second, desk->rooms[1], &second);
    struct sample_detail detail = entry->detail;
    detail.second_frames = second.frames;
    detail.n_second_frames = second.n_frames;
    struct sample sample = {.time_ns = clock_since(desk->start->origin_ns, entry->time_ns),
                            .period = entry->weight,
                            .has_own_period = true,
                            .series = entry->series,
                            .detail = &detail};
    glimpse_recall(entry->glimpse, desk->rooms[0], &sample);
    segment_add_sample(desk->segment, &sample);
    ask_for_names(desk, &detail.symbol, detail.symbol != NULL);
}

void desk_warn(struct desk *desk, const char *code, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    warnings_put_once(desk->warnings, WARNING_OF_MODE, code, message, hint);
}

int desk_open(struct desk *desk, Ipc__Query__Kind kind, const struct thread *thread,
              struct error *err)
{
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = kind;
    query.target = thread->process->target;
    query.tid = thread->tid;
    return broker_link_open(desk->broker, &query, err);
}
