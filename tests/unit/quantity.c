#include "unit.h"

#include "base/clock.h"
#include "base/quantity.h"

static uint64_t bytes_of(const char *text)
{
    uint64_t bytes = 0;
    assert_true(quantity_bytes(text, &bytes));
    return bytes;
}

TEST(sizes_go_by_powers_of_1024)
{
    assert_int_equal(bytes_of("512"), 512);
    assert_int_equal(bytes_of("2K"), 2048);
    assert_int_equal(bytes_of("1.5MB"), 3 << 19);
    assert_int_equal(bytes_of("8GiB"), UINT64_C(8) << 30);
}

TEST(unit_may_follow_a_space_and_be_in_any_case)
{
    assert_int_equal(bytes_of("1 gib"), 1 << 30);
    uint64_t duration_ns = 0;
    assert_true(quantity_duration("500 MS", &duration_ns));
    assert_int_equal(duration_ns, 500 * NS_PER_MS);
}

TEST(anything_else_is_no_size)
{
    static const char *const texts[] = {"", "G", "-1G", "1e9", "1,5G", "1s", "1G1", "9999999G"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (quantity_bytes(texts[i], &(uint64_t){0}))
            fail_msg("\"%s\" was accepted", texts[i]);
}
