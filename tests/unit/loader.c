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
