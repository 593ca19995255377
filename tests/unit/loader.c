#include "fake_recording.h"

#define COMPLETE PCD__WALK__WALK_COMPLETE

/* The sample before the bad batch must survive it. */
static void assert_refused(Pcd__Batch *batch)
{
    OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
    assert_true(SEND(recording, BATCH, batch, BATCH(SAMPLE(STACK_MAIN, 1, COMPLETE))));
    assert_false(SEND(recording, BATCH, batch, batch));
    assert_int_equal(recording->err.kind, ERROR_MALFORMED);
    assert_int_equal(recording->profile->samples->len, 1);
}

TEST(reference_just_past_any_table_is_refused)
{
    assert_refused(
        BATCH(COLUMN(modules, Pcd__Module *, MESSAGE(Pcd__Module, pcd__module, .path = 5))));
    assert_refused(BATCH(COLUMN(locations, Pcd__Location *, LOCATION(2, 0))));
    assert_refused(BATCH(COLUMN(names, Pcd__Name *, NAME(5, 1))));
    assert_refused(BATCH(COLUMN(names, Pcd__Name *, NAME(1, 5))));
    assert_refused(BATCH(COLUMN(stack_parent, uint32_t, 0), COLUMN(stack_location, uint32_t, 5)));
    assert_refused(
        BATCH(COLUMN(processes, Pcd__Process *, MESSAGE(Pcd__Process, pcd__process, .target = 2))));
    assert_refused(
        BATCH(COLUMN(threads, Pcd__Thread *, MESSAGE(Pcd__Thread, pcd__thread, .process = 2))));
    assert_refused(BATCH(SAMPLE(6, 1, COMPLETE)));
    assert_refused(BATCH(SAMPLE(STACK_MAIN, 2, COMPLETE)));
}

TEST(zero_is_refused_where_an_entry_is_needed)
{
    assert_refused(BATCH(COLUMN(locations, Pcd__Location *, LOCATION(0, 0))));
    assert_refused(BATCH(SAMPLE(STACK_MAIN, 0, COMPLETE)));
}

TEST(stack_cannot_be_its_own_parent)
{
    assert_refused(BATCH(COLUMN(stack_parent, uint32_t, 6), COLUMN(stack_location, uint32_t, 1)));
}

TEST(columns_of_unequal_length_are_refused)
{
    assert_refused(BATCH(COLUMN(stack_parent, uint32_t, 0)));
    assert_refused(BATCH(COLUMN(time_delta_ns, int64_t, 1)));
    assert_refused(BATCH(SAMPLE(STACK_MAIN, 1, COMPLETE), COLUMN(period, uint64_t, 1, 2)));
}

TEST(segment_cannot_use_the_tables_of_the_one_before)
{
    OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
    assert_true(send_segment(recording, "cpu-clock"));
    assert_false(SEND(recording, BATCH, batch, BATCH(SAMPLE(STACK_MAIN, 1, COMPLETE))));
}

TEST(batch_before_any_segment_is_refused)
{
    OWNED(fake_recording) recording = fake_recording_new();
    assert_false(SEND(recording, BATCH, batch, BATCH(.lost = 1)));
}

TEST(different_events_are_not_merged)
{
    OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
    assert_false(send_segment(recording, "cycles"));
}

TEST(unknown_frame_is_skipped_unless_the_hello_requires_it)
{
    OWNED(fake_recording) recording = fake_recording_new();
    assert_true(SEND(recording, _NOT_SET, hello, NULL));
    assert_false(SEND(recording, HELLO, hello,
                      MESSAGE(Pcd__Hello, pcd__hello, COLUMN(required_frames, uint32_t, 999))));
    assert_int_equal(recording->err.kind, ERROR_UNSUPPORTED);
}

TEST(recording_is_cut_unless_its_last_frame_came)
{
    for (int has_end = 0; has_end <= 1; has_end++) {
        OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
        if (has_end)
            assert_true(SEND(recording, END, end, MESSAGE(Pcd__End, pcd__end, .time_ns = 1)));
        loader_end_recording(recording->loader);
        assert_int_equal(recording->profile->is_cut, !has_end);
    }
}

#define FOUND_LINE(name, number)                                                                   \
    MESSAGE(Pcd__FoundLine, pcd__found_line, .function = (name), .file = "a.c", .line = (number))
#define FOUND(id, at, ...)                                                                         \
    MESSAGE(Pcd__FoundNames, pcd__found_names, .build_id = (id),                                   \
            COLUMN(names, Pcd__FoundName *,                                                        \
                   MESSAGE(Pcd__FoundName, pcd__found_name, .offset = (at),                        \
                           COLUMN(lines, Pcd__FoundLine *, __VA_ARGS__))))

/* A file with the build ID "abcd", in which 0x10 is known to be in `malloc` and 0x20 has no name.
 */
static struct fake_recording *stripped_recording(void)
{
    struct fake_recording *recording = fake_recording_new();
    assert_true(send_segment(recording, "cpu-clock"));
    Pcd__Batch *tables = BATCH(
        COLUMN(strings, char *, "/lib/libc.so", "abcd", "malloc"),
        COLUMN(modules, Pcd__Module *, MESSAGE(Pcd__Module, pcd__module, .path = 1, .build_id = 2)),
        COLUMN(locations, Pcd__Location *, LOCATION(1, 0x10), LOCATION(1, 0x20)),
        COLUMN(names, Pcd__Name *, NAME(1, 3)));
    assert_true(SEND(recording, BATCH, batch, tables));
    return recording;
}

static char *name_at(const struct fake_recording *recording, size_t index)
{
    loader_end_recording(recording->loader);
    const struct profile_location *location = profile_location(recording->profile, index);
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < location->n_lines; i++) {
        const struct profile_line *line =
            profile_line(recording->profile, location->first_line + i);
        g_string_append_printf(text, "%s:%u;", line->function, line->line);
    }
    return g_string_free(text, false);
}

TEST(found_name_applies_only_to_its_own_build)
{
    OWNED(fake_recording) recording = stripped_recording();
    assert_true(
        SEND(recording, FOUND_NAMES, found_names, FOUND("ef01", 0x20, FOUND_LINE("no", 1))));
    assert_new_text(name_at(recording, 1), "");
    assert_true(SEND(recording, FOUND_NAMES, found_names, FOUND("abcd", 0x20, FOUND_LINE("f", 2))));
    assert_new_text(name_at(recording, 1), "f:2;");
}

TEST(found_name_never_replaces_a_fuller_one)
{
    OWNED(fake_recording) recording = stripped_recording();
    assert_true(SEND(recording, FOUND_NAMES, found_names,
                     FOUND("abcd", 0x20, FOUND_LINE("inlined", 1), FOUND_LINE("f", 2))));
    assert_true(SEND(recording, FOUND_NAMES, found_names, FOUND("abcd", 0x20, FOUND_LINE("f", 3))));
    assert_new_text(name_at(recording, 1), "inlined:1;f:2;");
}

TEST(function_keeps_its_recorded_alias_when_it_gains_lines)
{
    OWNED(fake_recording) recording = stripped_recording();
    assert_true(SEND(recording, FOUND_NAMES, found_names,
                     FOUND("abcd", 0x10, FOUND_LINE("__libc_malloc", 7))));
    assert_new_text(name_at(recording, 0), "malloc:7;");
}

TEST(found_name_with_no_build_id_is_refused)
{
    OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
    assert_false(SEND(recording, FOUND_NAMES, found_names, FOUND("", 0x30, FOUND_LINE("f", 1))));
}
