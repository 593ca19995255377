/* fake_recording.h: gives a loader the frames that pcd would send. */
#pragma once

#include "unit.h"

#include "base/clock.h"
#include "profile/loader.h"
#include "stream/wire.h"

/* Points to a message on the stack: `MESSAGE(Pcd__End, pcd__end, .time_ns = 1)`. Its strings are
 * NULL unless given. */
#define MESSAGE(Type, type, ...)                                                                   \
    (&(Type){.base = PROTOBUF_C_MESSAGE_INIT(&type##__descriptor), __VA_ARGS__})

/* Sets a repeated field and its count. */
#define COLUMN(field, type, ...)                                                                   \
    .field = (type[]){__VA_ARGS__}, .n_##field = COUNT_OF(((type[]){__VA_ARGS__}))

#define SEND(recording, KIND, member, value)                                                       \
    loader_add((recording)->loader,                                                                \
               &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_##KIND, member, value),         \
               &(recording)->err)

struct fake_recording {
    struct profile *profile;
    struct loader *loader;
    uint32_t frequency_hz;
    struct error err;
};

static inline void fake_recording_free(struct fake_recording *recording)
{
    loader_free(recording->loader);
    profile_free(recording->profile);
    g_free(recording);
}
DEFINE_OWNED(fake_recording);

static inline struct fake_recording *fake_recording_new(void)
{
    struct fake_recording *recording = g_new0(struct fake_recording, 1);
    recording->frequency_hz = 1000;
    recording->profile = profile_new();
    recording->loader = loader_new(recording->profile);
    return recording;
}

/* "cpu-clock" has a fixed period, and any other event a varying one. */
static inline bool send_segment(struct fake_recording *recording, char *event)
{
    Pcd__Series series = PCD__SERIES__INIT;
    series.event = event;
    series.mode = "cpu";
    series.frequency_hz = recording->frequency_hz;
    series.period_is_time = strcmp(event, "cpu-clock") == 0;
    series.follows_cpu = series.period_is_time || strcmp(event, "cycles") == 0;
    series.period = series.period_is_time ? NS_PER_S / series.frequency_hz : 0;
    Pcd__Host host = PCD__HOST__INIT;
    return SEND(recording, SEGMENT, segment,
                MESSAGE(Pcd__Segment, pcd__segment, .host = &host, .capture = "copy",
                        COLUMN(series, Pcd__Series *, &series)));
}

#define BATCH(...) MESSAGE(Pcd__Batch, pcd__batch, __VA_ARGS__)
#define LOCATION(in, at) MESSAGE(Pcd__Location, pcd__location, .module = (in), .offset = (at))
#define NAME(at, string)                                                                           \
    MESSAGE(Pcd__Name, pcd__name, .location = (at),                                                \
            COLUMN(lines, Pcd__Line *, MESSAGE(Pcd__Line, pcd__line, .function = (string))))

/* The stacks that fake_recording_of defines, outermost function first. */
enum {
    STACK_MAIN = 1,
    STACK_MAIN_WALK,
    STACK_MAIN_WALK_WALK,
    STACK_MAIN_WALK_WALK_NAMELESS,
    STACK_MAIN_NAMELESS,
};

static inline void send_tables(struct fake_recording *recording)
{
    Pcd__Batch *tables =
        BATCH(COLUMN(strings, char *, "/app/server", "server", "main", "walk"),
              COLUMN(modules, Pcd__Module *, MESSAGE(Pcd__Module, pcd__module, .path = 1)),
              COLUMN(locations, Pcd__Location *, LOCATION(1, 0x10), LOCATION(1, 0x20),
                     LOCATION(1, 0x28), LOCATION(1, 0x30)),
              COLUMN(names, Pcd__Name *, NAME(1, 3), NAME(2, 4), NAME(3, 4)),
              COLUMN(stack_parent, uint32_t, 0, 1, 2, 3, 1),
              COLUMN(stack_location, uint32_t, 1, 2, 3, 4, 4),
              COLUMN(processes, Pcd__Process *,
                     MESSAGE(Pcd__Process, pcd__process, .target = 1, .name = 2)),
              COLUMN(threads, Pcd__Thread *, MESSAGE(Pcd__Thread, pcd__thread, .process = 1)));
    assert_true(SEND(recording, BATCH, batch, tables));
}

/* Has sent one segment with one target, module, process and thread, and no samples. */
static inline struct fake_recording *fake_recording_of(char *event)
{
    struct fake_recording *recording = fake_recording_new();
    assert_true(send_segment(recording, event));
    assert_true(
        SEND(recording, TARGET, target, MESSAGE(Pcd__Target, pcd__target, .id = 1, .name = "web")));
    send_tables(recording);
    return recording;
}

/* The columns of one sample. */
#define SAMPLE(in_stack, on_thread, how)                                                           \
    COLUMN(time_delta_ns, int64_t, 1), COLUMN(stack, uint32_t, in_stack),                          \
        COLUMN(thread, uint32_t, on_thread), COLUMN(walk, Pcd__Walk, how)
