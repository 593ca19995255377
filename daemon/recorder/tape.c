#include "recorder/tape.h"

enum {
    MAX_PREFACE_BYTES = 64 << 10,
    MAX_PENDING_BYTES = 1 << 20,
};

struct tape {
    struct store *store;
    char *note;
    struct store_page *page; /* NULL while nothing can be saved */
    GByteArray *hello;
    GByteArray *remarks; /* which hold for the whole recording, and so go into each file */
    GByteArray *pending;
    bool has_batch;
    uint64_t through_ns;
};

struct tape *tape_new(struct store *store, const char *note)
{
    struct tape *tape = g_new(struct tape, 1);
    *tape = (struct tape){store, g_strdup(note), .hello = g_byte_array_new(),
                          .remarks = g_byte_array_new(), .pending = g_byte_array_new()};
    if (note)
        frame_append(
            tape->remarks,
            &((Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_NOTE, note, tape->note)).base);
    return tape;
}

static void write_pending(struct tape *tape, bool last)
{
    if (tape->page && (!store_page_append(tape->page, tape->pending, last) || last))
        store_page_close(MOVE(tape->page));
    g_byte_array_set_size(tape->pending, 0);
    tape->has_batch = false;
}

static void end_file(struct tape *tape)
{
    Pcd__End end = PCD__END__INIT;
    end.time_ns = tape->through_ns;
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_END, end, &end);
    frame_append(tape->pending, &frame.base);
    write_pending(tape, true);
}

void tape_free(struct tape *tape)
{
    end_file(tape);
    g_byte_array_unref(tape->hello);
    g_byte_array_unref(tape->remarks);
    g_byte_array_unref(tape->pending);
    g_free(tape->note);
    g_free(tape);
}

static void add_segment(struct tape *tape, const Pcd__Segment *segment, struct frame raw)
{
    if (tape->page && store_page_is_full(tape->page, segment))
        end_file(tape);
    bool is_first = !tape->page;
    if (is_first) {
        tape->page = store_open(tape->store, segment, tape->note);
        g_byte_array_set_size(tape->pending, 0);
        g_byte_array_append(tape->pending, tape->hello->data, tape->hello->len);
    }
    frame_append_copy(tape->pending, raw);
    if (is_first)
        g_byte_array_append(tape->pending, tape->remarks->data, tape->remarks->len);
    tape->through_ns = segment->start_ns;
}

void tape_add(struct tape *tape, const Pcd__Frame *frame, struct frame raw)
{
    switch (frame->body_case) {
    case PCD__FRAME__BODY_HELLO:
        if (!tape->hello->len)
            frame_append_copy(tape->hello, raw);
        return;
    case PCD__FRAME__BODY_SEGMENT:
        add_segment(tape, frame->segment, raw);
        return;
    case PCD__FRAME__BODY_END:
        return;
    case PCD__FRAME__BODY_BATCH:
        tape->has_batch = true;
        tape->through_ns = frame->batch->through_ns;
        break;
    case PCD__FRAME__BODY_WARNING:
        if (store_warning_lasts(frame->warning->code) && tape->remarks->len < MAX_PREFACE_BYTES)
            frame_append_copy(tape->remarks, raw);
        break;
    default:
        break;
    }
    frame_append_copy(tape->pending, raw);
    if (tape->pending->len > MAX_PENDING_BYTES)
        write_pending(tape, false);
}

void tape_flush(struct tape *tape)
{
    if (!tape->has_batch)
        return;
    write_pending(tape, false);
    g_autofree char *fault = tape->page && !tape->note ? store_take_fault(tape->store) : NULL;
    if (!fault)
        return;
    OWNED_MESSAGE(Pcd__Warning) warning = wire_warning_new("store_fault", "", "%s", fault);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, warning);
    frame_append(tape->pending, &frame.base);
}
