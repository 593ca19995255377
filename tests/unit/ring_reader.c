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

/* Record number `serial` is made of bytes that depend on that, and on their place. */
static GByteArray *record_of(uint32_t serial, uint16_t size)
{
    GByteArray *record = g_byte_array_new();
    struct perf_event_header header = {.type = serial, .size = size};
    g_byte_array_append(record, (const uint8_t *)&header, sizeof header);
    while (record->len < size)
        g_byte_array_append(record, &(uint8_t){(uint8_t)(serial * 31 + record->len)}, 1);
    return record;
}

/* As the kernel does, it spoils all the room that it has, and moves the head last. */
static bool offer(struct fake_ring *ring, const GByteArray *record)
{
    uint64_t head = ring->control->data_head;
    uint64_t room = RING_BYTES - (head - ring->control->data_tail);
    for (uint64_t i = 0; i < room; i++)
        ring->data[(head + i) % RING_BYTES] = i < record->len ? record->data[i] : 0xff;
    ring->control->data_head += record->len <= room ? record->len : 0;
    return record->len <= room;
}

static void run_at_random(GRand *random, struct fake_ring *ring)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    int most_words = g_rand_boolean(random) ? 16 : RING_BYTES / 8;
    for (uint32_t serial = 0; serial < 500; serial++) {
        struct span shown;
        assert_int_equal(ring_reader_peek(ring->reader, &shown), due->len > 0);
        bool pops = due->len && g_rand_int_range(random, 0, 5) < 3;
        uint16_t size = (uint16_t)(8 * g_rand_int_range(random, 1, most_words + 1));
        g_autoptr(GByteArray) record = record_of(serial, size);
        if (offer(ring, record))
            g_ptr_array_add(due, MOVE(record));
        if (!pops)
            continue;
        const GByteArray *oldest = due->pdata[0];
        assert_int_equal(shown.size, oldest->len);
        assert_memory_equal(shown.bytes, oldest->data, oldest->len);
        ring_reader_pop(ring->reader, shown);
        g_ptr_array_remove_index(due, 0);
    }
}

TEST(records_of_any_sizes_arrive_once_whole_and_in_order_even_as_the_counter_wraps)
{
    for (uint32_t seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        int64_t words = g_rand_int_range(random, -1000, 1000);
        OWNED(fake_ring) ring = fake_ring_starting_at((uint64_t)(8 * words));
        run_at_random(random, ring);
    }
}
