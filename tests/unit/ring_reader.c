#include "unit.h"

#include "ipc/ring_reader.h"

#include <linux/perf_event.h>

enum {
    RING_BYTES = 4096
};

/* The kernel's side of a ring. */
struct fake_ring {
    struct perf_event_mmap_page *control;
    uint8_t *data;
    struct ring_reader *reader;
};

struct test_record {
    struct perf_event_header header;
    char text[24];
};

static const struct test_record first = {{.size = sizeof first}, "abcdefghijklmnopqrstuvw"};
static const struct test_record second = {{.size = sizeof second}, "second"};

static void fake_ring_free(struct fake_ring *ring)
{
    ring_reader_free(ring->reader);
    munmap(ring->control, (size_t)getpagesize() + RING_BYTES);
    g_free(ring);
}
DEFINE_OWNED(fake_ring);

static struct fake_ring *fake_ring_starting_at(uint64_t position)
{
    struct fake_ring *ring = g_new0(struct fake_ring, 1);
    size_t size = (size_t)getpagesize() + RING_BYTES;
    int fd = file_of_text("");
    assert_int_equal(ftruncate(fd, (off_t)size), 0);
    ring->control = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ring->data = (uint8_t *)ring->control + getpagesize();
    ring->control->data_head = ring->control->data_tail = position;
    struct error err;
    ring->reader = ring_reader_new(fd, RING_BYTES, &err);
    assert_non_null(ring->reader);
    return ring;
}

static void push(struct fake_ring *ring, const struct test_record *record)
{
    for (size_t i = 0; i < sizeof *record; i++)
        memcpy(&ring->data[ring->control->data_head++ % RING_BYTES], (const char *)record + i, 1);
}

static struct span assert_oldest_is(struct fake_ring *ring, const struct test_record *expected)
{
    struct span record;
    assert_true(ring_reader_peek(ring->reader, &record));
    assert_int_equal(record.size, sizeof *expected);
    assert_memory_equal(record.bytes, expected, sizeof *expected);
    return record;
}

TEST(record_split_by_ring_end_arrives_whole)
{
    for (size_t before_end = 8; before_end <= sizeof first; before_end += 8) {
        OWNED(fake_ring) ring = fake_ring_starting_at(UINT64_C(3) * RING_BYTES - before_end);
        push(ring, &first);
        push(ring, &second);
        ring_reader_pop(ring->reader, assert_oldest_is(ring, &first));
        ring_reader_pop(ring->reader, assert_oldest_is(ring, &second));
        assert_false(ring_reader_peek(ring->reader, &(struct span){0}));
    }
}

TEST(kernel_gets_the_room_back_only_at_the_pop)
{
    OWNED(fake_ring) ring = fake_ring_starting_at(0);
    push(ring, &first);
    struct span record = assert_oldest_is(ring, &first);
    assert_int_equal(ring->control->data_tail, 0);
    ring_reader_pop(ring->reader, record);
    assert_int_equal(ring->control->data_tail, sizeof first);
}

TEST(record_of_impossible_size_is_not_shown)
{
    static const uint16_t sizes[] = {0, 12, sizeof first + 8};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        OWNED(fake_ring) ring = fake_ring_starting_at(0);
        push(ring, &(struct test_record){.header.size = sizes[i]});
        assert_false(ring_reader_peek(ring->reader, &(struct span){0}));
    }
}
