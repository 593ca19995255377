#include "unit.h"

#include "worker/record.h"

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

/* Records are written as 64-bit words. The decoder goes by the span's size, not the header's. */
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define HEADER(type, misc) PAIR(PERF_RECORD_##type, misc)
#define SAMPLE_ID PAIR(1, 1), 5000, 9
#define TEXT_APP 0x7070612f /* "/app" */

static const uint64_t sample[] = {
    HEADER(SAMPLE, PERF_RECORD_MISC_KERNEL),
    9,
    PAIR(70, 71),
    5000,   /* event, task, time */
    123456, /* period */
    2,
    PERF_CONTEXT_KERNEL,
    0xffffffff81000010, /* chain */
    PERF_SAMPLE_REGS_ABI_64,
    0xa,
    0xb,
    0xc,
    0xd,
    0x51,
    0xd1, /* ax to di */
    0x7010,
    0x7000,
    0x401000,
    8,
    9,
    10,
    11,
    12,
    13,
    14,
    15, /* bp, sp, ip, r8 to r15 */
    16,
    0x1111,
    0x2222,
    8, /* reserved, stack, copied */
};

static const uint64_t map[] = {
    HEADER(MMAP2, 0), PAIR(70, 71), 0x400000, 0x2000, 0x1000, PAIR(8, 2), 77, 0, 0,
    TEXT_APP,         SAMPLE_ID,
};

static struct record decoded(const uint64_t *words, size_t size, bool has_period)
{
    struct record record;
    assert_true(record_decode((struct span){(const uint8_t *)words, size}, has_period, &record));
    return record;
}

TEST(sample_gives_its_task_time_period_and_chain)
{
    struct record record = decoded(sample, sizeof sample, true);
    assert_int_equal(record.kind, RECORD_SAMPLE);
    assert_int_equal(record.event_id, 9);
    assert_int_equal(record.pid, 70);
    assert_int_equal(record.tid, 71);
    assert_int_equal(record.time_ns, 5000);
    assert_int_equal(record.sample.period, 123456);
    assert_true(record.sample.in_kernel);
    assert_int_equal(record.kernel_chain.size, 16);
    assert_ptr_equal(record.kernel_chain.bytes, &sample[6]);
}

TEST(registers_are_renumbered_as_dwarf_numbers_them)
{
    static const uint64_t expected[] = {0xa, 0xd, 0xc, 0xb, 0x51, 0xd1, 0x7010, 0x7000,  8,
                                        9,   10,  11,  12,  13,   14,   15,     0x401000};
    struct record record = decoded(sample, sizeof sample, true);
    assert_int_equal(record.sample.user.known, REGISTER_BIT(COUNT_OF(expected)) - 1);
    assert_memory_equal(record.sample.user.value, expected, sizeof expected);
}

TEST(stack_is_only_the_part_that_was_copied)
{
    struct record record = decoded(sample, sizeof sample, true);
    assert_int_equal(record.data.size, 8);
    assert_memory_equal(record.data.bytes, &(uint64_t){0x1111}, 8);
}

TEST(sample_with_no_user_context_knows_no_registers)
{
    const uint64_t words[] = {HEADER(SAMPLE, 0), 9, 0, 5000, 0, PERF_SAMPLE_REGS_ABI_NONE, 0};
    struct record record = decoded(words, sizeof words, false);
    assert_int_equal(record.sample.user.known, 0);
    assert_int_equal(record.data.size, 0);
}

TEST(map_gives_its_range_file_and_time)
{
    struct record record = decoded(map, sizeof map, false);
    struct mapping_facts expected = {0x400000, 0x402000, 0x1000, makedev(8, 2), 77};
    assert_int_equal(record.kind, RECORD_MAP);
    assert_memory_equal(&record.map, &expected, sizeof expected);
    assert_string_equal((const char *)record.data.bytes, "/app");
    assert_int_equal(record.pid, 70);
    assert_int_equal(record.time_ns, 5000);
}

TEST(exec_is_told_from_a_rename)
{
    uint64_t words[] = {HEADER(COMM, 0), PAIR(70, 71), TEXT_APP, SAMPLE_ID};
    assert_int_equal(decoded(words, sizeof words, false).kind, RECORD_RENAME);
    words[0] = HEADER(COMM, PERF_RECORD_MISC_COMM_EXEC);
    assert_int_equal(decoded(words, sizeof words, false).kind, RECORD_EXEC);
}

TEST(fork_is_about_the_child)
{
    const uint64_t words[] = {HEADER(FORK, 0), PAIR(80, 70), PAIR(81, 71), 5000, SAMPLE_ID};
    struct record record = decoded(words, sizeof words, false);
    assert_int_equal(record.kind, RECORD_FORK);
    assert_int_equal(record.pid, 80);
    assert_int_equal(record.tid, 81);
    assert_int_equal(record.parent.pid, 70);
    assert_int_equal(record.parent.tid, 71);
}

TEST(loss_gives_its_count)
{
    const uint64_t words[] = {HEADER(LOST, 0), 9, 42, SAMPLE_ID};
    assert_int_equal(decoded(words, sizeof words, false).n_lost, 42);
}

TEST(sample_cut_at_any_byte_fails)
{
    struct record record;
    for (size_t size = 0; size < sizeof sample; size++)
        assert_false(record_decode((struct span){(const uint8_t *)sample, size}, true, &record));
}

TEST(chain_whose_size_would_wrap_fails)
{
    const uint64_t words[] = {HEADER(SAMPLE, 0), 9, 0, 5000, UINT64_C(1) << 61, 0, 0};
    struct record record;
    assert_false(
        record_decode((struct span){(const uint8_t *)words, sizeof words}, false, &record));
}

TEST(name_with_no_end_fails)
{
    const uint64_t words[] = {HEADER(COMM, 0), PAIR(70, 71), UINT64_MAX, SAMPLE_ID};
    struct record record;
    assert_false(
        record_decode((struct span){(const uint8_t *)words, sizeof words}, false, &record));
}
