#include "unit.h"

#include "base/pair_map.h"

TEST(pairs_that_share_a_half_stay_apart_as_the_map_grows)
{
    OWNED_PAIR_MAP map = {0};
    for (uint32_t i = 0; i < 10000; i++)
        pair_map_put(&map, (uint64_t)(i / 100) << 40, i % 100, i + 1);
    for (uint32_t i = 0; i < 10000; i++)
        assert_int_equal(pair_map_get(&map, (uint64_t)(i / 100) << 40, i % 100), i + 1);
    assert_int_equal(pair_map_get(&map, 0, 100), 0);
}

TEST(second_put_replaces_the_first)
{
    OWNED_PAIR_MAP map = {0};
    pair_map_put(&map, 0, 0, 1);
    pair_map_put(&map, 0, 0, 2);
    assert_int_equal(pair_map_get(&map, 0, 0), 2);
    assert_int_equal(map.count, 1);
}

TEST(cleared_map_is_empty_and_usable)
{
    OWNED_PAIR_MAP map = {0};
    pair_map_put(&map, 1, 2, 3);
    pair_map_clear(&map);
    assert_int_equal(pair_map_get(&map, 1, 2), 0);
    pair_map_put(&map, 1, 2, 4);
    assert_int_equal(pair_map_get(&map, 1, 2), 4);
}
