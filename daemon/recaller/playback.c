#include "recaller/playback.h"

#include <errno.h>
#include <fcntl.h>

#include "stream/pcprof.h"

/* Far beyond any recording, and small enough that sums cannot overflow. */
#define MAX_TIME_NS (UINT64_C(1) << 60)

enum {
    BATCH_FRAME_TAG = PCD__FRAME__BODY_BATCH << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
    MAX_SEGMENT_BYTES = 64 << 20,
};

struct reading {
    const struct playback *playback;
    int64_t start_ns; /* of the file, by the present clock */
    bool has_origin;
    bool has_ended;
    struct stored_segment segment; /* its header is NULL between segments */
    GHashTable *by_target;
    GByteArray *last_batch; /* all that skimming needs of them */
    size_t n_bytes;
};

int64_t stored_segment_time(const struct stored_segment *segment, uint64_t time_ns)
{
    return segment->origin_ns + (int64_t)MIN(time_ns, MAX_TIME_NS);
}

struct period stored_segment_span(const struct stored_segment *segment, const Pcd__Usage *usage)
{
    return (struct period){stored_segment_time(segment, usage->start_ns),
                           stored_segment_time(segment, usage->end_ns)};
}

static void free_stint(void *element)
{
    struct stint *stint = element;
    message_free(stint->facts);
    message_free(stint->end);
    g_array_unref(stint->usages);
    g_free(stint);
}

static void reach(struct reading *r, const Pcd__Batch *batch)
{
    r->segment.period.until_ns =
        CLAMP(stored_segment_time(&r->segment, batch->through_ns), r->segment.period.until_ns,
              r->start_ns + STORE_FILE_LONGEST_NS);
}

static bool close_segment(struct reading *r, struct error *err)
{
    struct stored_segment *segment = &r->segment;
    if (r->last_batch->len) {
        OWNED_MESSAGE(Pcd__Frame) frame = message_unpack(
            &pcd__frame__descriptor, r->last_batch->data, r->last_batch->len, &(struct error){0});
        if (frame && frame->body_case == PCD__FRAME__BODY_BATCH)
            reach(r, frame->batch);
    }
    bool ok = !segment->header || r->playback->take(r->playback->context, segment, err);
    message_free(MOVE(segment->header));
    g_hash_table_remove_all(r->by_target);
    g_ptr_array_set_size(segment->stints, 0);
    g_ptr_array_set_size(segment->batches, 0);
    g_ptr_array_set_size(segment->remarks, 0);
    g_byte_array_set_size(r->last_batch, 0);
    r->n_bytes = 0;
    return ok;
}

static bool open_segment(struct reading *r, Pcd__Frame *frame, struct error *err)
{
    if (!close_segment(r, err))
        return false;
    if (frame->segment->n_series != 1 || !frame->segment->host)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "a segment lacks its series or its host");
    struct stored_segment *segment = &r->segment;
    if (!r->has_origin)
        segment->origin_ns = r->start_ns - (int64_t)MIN(frame->segment->start_ns, MAX_TIME_NS);
    r->has_origin = true;
    segment->period.from_ns = segment->period.until_ns =
        stored_segment_time(segment, frame->segment->start_ns);
    segment->header = MOVE(frame->segment);
    return true;
}

static void add_stint(struct reading *r, Pcd__Frame *frame)
{
    void *id = GUINT_TO_POINTER(frame->target->id);
    if (!frame->target->container || g_hash_table_contains(r->by_target, id))
        return;
    struct stint *stint = g_new0(struct stint, 1);
    stint->life =
        (struct period){stored_segment_time(&r->segment, frame->target->start_ns), INT64_MAX};
    stint->facts = MOVE(frame->target);
    stint->usages = g_array_new(false, false, sizeof(Pcd__Usage));
    g_ptr_array_add(r->segment.stints, stint);
    g_hash_table_insert(r->by_target, id, stint);
}

static void add_to_segment(struct reading *r, Pcd__Frame *frame)
{
    struct stint *stint;
    switch (frame->body_case) {
    case PCD__FRAME__BODY_TARGET:
        add_stint(r, frame);
        break;
    case PCD__FRAME__BODY_USAGE:
        if ((stint = g_hash_table_lookup(r->by_target, GUINT_TO_POINTER(frame->usage->target))))
            g_array_append_vals(stint->usages, frame->usage, 1);
        break;
    case PCD__FRAME__BODY_TARGET_END:
        stint = g_hash_table_lookup(r->by_target, GUINT_TO_POINTER(frame->target_end->target));
        if (stint && !stint->end) {
            stint->end = MOVE(frame->target_end);
            stint->life.until_ns = stored_segment_time(&r->segment, stint->end->time_ns);
        }
        break;
    case PCD__FRAME__BODY_BATCH:
        reach(r, frame->batch);
        g_ptr_array_add(r->segment.batches, MOVE(frame->batch));
        break;
    case PCD__FRAME__BODY_WARNING:
    case PCD__FRAME__BODY_NOTE:
        g_ptr_array_add(r->segment.remarks, message_copy(&frame->base));
        break;
    default:
        break;
    }
}

static bool on_frame(void *context, struct frame raw, struct error *err)
{
    struct reading *r = context;
    if (r->playback->skims && r->segment.header && raw.size && raw.bytes[0] == BATCH_FRAME_TAG) {
        g_byte_array_append(g_byte_array_set_size(r->last_batch, 0), raw.bytes, (guint)raw.size);
        return true;
    }
    OWNED_MESSAGE(Pcd__Frame) frame =
        message_unpack(&pcd__frame__descriptor, raw.bytes, raw.size, err);
    if (!frame)
        return false;
    if (frame->body_case == PCD__FRAME__BODY_SEGMENT)
        return open_segment(r, frame, err);
    if (r->segment.header)
        add_to_segment(r, frame);
    r->has_ended = frame->body_case == PCD__FRAME__BODY_END;
    r->n_bytes += raw.size;
    return r->n_bytes < MAX_SEGMENT_BYTES ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "a segment is too large");
}

/* A file that has been removed since it was listed is simply no longer in the store. */
static bool read_file(struct reading *r, struct error *err)
{
    g_autofree char *name = store_file_name(r->segment.file);
    OWNED_FD fd = openat(r->playback->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || error_set(err, ERROR_MALFORMED, errno, NULL, "cannot open it");
    if (lseek(fd, 0, SEEK_END) == 0 || lseek(fd, 0, SEEK_SET) < 0) /* it is about to be written */
        return true;
    bool is_whole = pcprof_read(fd, on_frame, r, err);
    if (!is_whole && err->kind == ERROR_CLOSED)
        return false;
    r->segment.is_cut = is_whole && !r->has_ended;
    return close_segment(r, err) && is_whole;
}

bool playback_run(const struct playback *playback, struct error *err)
{
    g_autoptr(GPtrArray) stints = g_ptr_array_new_with_free_func(free_stint);
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GHashTable) by_target = g_hash_table_new(NULL, NULL);
    g_autoptr(GByteArray) last_batch = g_byte_array_new();
    const GArray *files = playback->files;
    for (guint i = 0; i < files->len; i++) {
        struct store_file newest = g_array_index(files, struct store_file, files->len - 1);
        struct store_file file = g_array_index(files, struct store_file, i);
        struct reading r = {
            playback, newest.unix_ns - (newest.store_ns - file.store_ns),
            .segment = {file, .stints = stints, .batches = batches, .remarks = remarks}, by_target,
            last_batch};
        if (r.start_ns > playback->period.until_ns ||
            r.start_ns + STORE_FILE_LONGEST_NS < playback->period.from_ns || read_file(&r, err))
            continue;
        if (err->kind == ERROR_CLOSED)
            return false;
        if (playback->on_damage)
            playback->on_damage(playback->context, file, err);
    }
    return true;
}
