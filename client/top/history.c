#include "top/history.h"

#include "base/clock.h"

enum {
    MAX_REMARKS = 64
};

struct segment {
    uint64_t start_ns;
    uint64_t through_ns;
    GByteArray *frames;
    GPtrArray *usages; /* kept apart, since one may begin before the segment that a replay does */
    size_t bytes;
};

struct host {
    GByteArray *remarks; /* they are sent once, and hold throughout */
    size_t n_remarks;
    GQueue segments;
};

struct history {
    uint64_t span_ns;
    size_t most_bytes;
    size_t bytes;
    uint64_t through_ns;
    uint64_t lost_until_ns; /* for want of room */
    Pcd__Hello *hello;
    size_t n_hosts;
    struct host hosts[];
};

struct history *history_new(size_t n_hosts, uint64_t span_ns, size_t most_bytes)
{
    struct history *history = g_malloc0(sizeof *history + n_hosts * sizeof *history->hosts);
    history->span_ns = span_ns;
    history->most_bytes = most_bytes;
    history->n_hosts = n_hosts;
    for (size_t i = 0; i < n_hosts; i++)
        history->hosts[i].remarks = g_byte_array_new();
    return history;
}

static void forget_oldest(struct history *history, struct host *host)
{
    struct segment *segment = g_queue_pop_head(&host->segments);
    history->bytes -= segment->bytes;
    g_byte_array_unref(segment->frames);
    g_ptr_array_unref(segment->usages);
    g_free(segment);
}

void history_free(struct history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->n_hosts; i++) {
        while (history->hosts[i].segments.length)
            forget_oldest(history, &history->hosts[i]);
        g_byte_array_unref(history->hosts[i].remarks);
    }
    message_free(history->hello);
    g_free(history);
}

static const struct segment *oldest_of(const struct host *host)
{
    return host->segments.head->data;
}

/* A segment that is still being sent cannot go. */
static struct host *host_with_oldest(struct history *history)
{
    struct host *found = NULL;
    for (struct host *host = history->hosts; host < history->hosts + history->n_hosts; host++)
        if (host->segments.length > 1 &&
            (!found || oldest_of(host)->start_ns < oldest_of(found)->start_ns))
            found = host;
    return found;
}

static bool make_room(struct history *history, struct error *err)
{
    uint64_t from_ns = clock_since(history->span_ns, history->through_ns);
    for (struct host *host; (host = host_with_oldest(history));) {
        bool is_wanted = oldest_of(host)->through_ns >= from_ns;
        if (is_wanted && history->bytes <= history->most_bytes)
            break;
        if (is_wanted)
            history->lost_until_ns = oldest_of(host)->through_ns;
        forget_oldest(history, host);
    }
    return history->bytes <= history->most_bytes ||
           error_set(err, ERROR_LIMIT, 0, "lower -F or --window",
                     "samples come faster than top can hold them");
}

static bool add_to_segment(struct history *history, struct host *host, const Pcd__Frame *frame,
                           struct error *err)
{
    struct segment *segment = g_queue_peek_tail(&host->segments);
    if (!segment)
        return true;
    if (frame->body_case == PCD__FRAME__BODY_USAGE)
        g_ptr_array_add(segment->usages, message_copy(&frame->usage->base));
    else
        frame_append(segment->frames, &frame->base);
    size_t bytes = sizeof *frame + protobuf_c_message_get_packed_size(&frame->base);
    segment->bytes += bytes;
    history->bytes += bytes;
    if (frame->body_case == PCD__FRAME__BODY_BATCH) {
        segment->through_ns = MAX(segment->through_ns, frame->batch->through_ns);
        history->through_ns = MAX(history->through_ns, segment->through_ns);
    }
    return make_room(history, err);
}

bool history_add(struct history *history, size_t index, const Pcd__Frame *frame, struct error *err)
{
    struct host *host = &history->hosts[index];
    switch (frame->body_case) {
    case PCD__FRAME__BODY_HELLO:
        if (!history->hello || frame->hello->n_required_frames) {
            message_free(history->hello);
            history->hello = message_copy(&frame->hello->base);
        }
        return true;
    case PCD__FRAME__BODY_WARNING:
    case PCD__FRAME__BODY_ERROR:
        if (host->n_remarks++ < MAX_REMARKS || frame->body_case == PCD__FRAME__BODY_ERROR)
            frame_append(host->remarks, &frame->base);
        return true;
    case PCD__FRAME__BODY_SOURCE:
        return error_set(err, ERROR_MALFORMED, 0, NULL,
                         "pcd sent a frame that belongs in files only");
    case PCD__FRAME__BODY_END:
        return true;
    case PCD__FRAME__BODY_SEGMENT: {
        uint64_t start_ns = frame->segment->start_ns;
        struct segment segment = {start_ns, start_ns, g_byte_array_new(),
                                  g_ptr_array_new_with_free_func(message_free), 0};
        g_queue_push_tail(&host->segments, g_memdup2(&segment, sizeof segment));
        return add_to_segment(history, host, frame, err);
    }
    default:
        return add_to_segment(history, host, frame, err);
    }
}

uint64_t history_through_ns(const struct history *history)
{
    return history->through_ns;
}

#define APPEND(frames, KIND, member, value)                                                        \
    frame_append(                                                                                  \
        frames, &((Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_##KIND, member, value)).base)

/* What was charged before the samples begin would count against their coverage. */
static void append_usage(Pcd__Usage usage, uint64_t from_ns, GByteArray *frames)
{
    if (usage.end_ns <= from_ns)
        return;
    if (usage.start_ns < from_ns) {
        double share = (double)(usage.end_ns - from_ns) / (double)(usage.end_ns - usage.start_ns);
        uint64_t *amounts[] = {&usage.charged_ns, &usage.waited_ns, &usage.cgroup_cpu_ns,
                               &usage.periods, &usage.throttled_periods};
        for (size_t i = 0; i < COUNT_OF(amounts); i++)
            *amounts[i] = (uint64_t)((double)MIN(*amounts[i], INT64_MAX) * share);
        usage.start_ns = from_ns;
    }
    APPEND(frames, USAGE, usage, &usage);
}

static void replay_host(const struct host *host, uint64_t from_ns, GByteArray *frames)
{
    g_byte_array_append(frames, host->remarks->data, host->remarks->len);
    const struct segment *first = NULL;
    Pcd__End end = PCD__END__INIT;
    for (const GList *link = host->segments.head; link; link = link->next) {
        const struct segment *segment = link->data;
        if (segment->through_ns < from_ns ||
            (link->next && segment->start_ns / 2 + segment->through_ns / 2 < from_ns))
            continue;
        first = first ? first : segment;
        end.time_ns = segment->through_ns;
        g_byte_array_append(frames, segment->frames->data, segment->frames->len);
        for (guint i = 0; i < segment->usages->len; i++)
            append_usage(*(Pcd__Usage *)segment->usages->pdata[i], first->start_ns, frames);
    }
    if (first)
        APPEND(frames, END, end, &end);
}

void history_replay(const struct history *history, uint64_t span_ns, GByteArray *frames)
{
    uint64_t from_ns = clock_since(span_ns, history->through_ns);
    if (history->n_hosts > 1) {
        Pcd__Hello hello = PCD__HELLO__INIT;
        hello.version = WIRE_VERSION;
        hello.required_frames = (uint32_t[]){PCD__FRAME__BODY_SOURCE};
        hello.n_required_frames = 1;
        APPEND(frames, HELLO, hello, &hello);
    }
    for (size_t i = 0; history->hello && i < history->n_hosts; i++) {
        if (history->n_hosts > 1)
            APPEND(frames, SOURCE, source, (uint32_t)i + 1);
        APPEND(frames, HELLO, hello, history->hello);
        replay_host(&history->hosts[i], from_ns, frames);
    }
    if (history->lost_until_ns > from_ns) {
        OWNED_MESSAGE(Pcd__Warning) warning =
            wire_warning_new("start_dropped", "`pcctl profile` keeps all of a recording",
                             "to bound its memory, top dropped what came before %.0f s",
                             clock_seconds(history->lost_until_ns));
        APPEND(frames, WARNING, warning, warning);
    }
}
