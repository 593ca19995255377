/* jit_map.c: which name an address had at a time. */
#include "../unit.h"

#include "worker/runtimes/jit_map.h"

static void add(struct jit_map *map, const char *name, uint64_t start, uint64_t size,
                uint64_t earliest_ns, uint64_t latest_ns)
{
    assert_true(
        jit_map_add(map, &(struct jit_entry){start, size, earliest_ns, latest_ns, .name = name}));
}

static const char *name_at(struct jit_map *map, uint64_t address, uint64_t time_ns)
{
    const struct site *site = jit_map_find(map, address, time_ns);
    return site ? site->name->lines[0].function : NULL;
}

TEST(an_address_has_the_name_of_its_time_and_none_in_between)
{
    OWNED(glossary) glossary = glossary_new();
    OWNED(jit_map) map = jit_map_new(glossary);
    add(map, "old", 0x1000, 0x100000, 10, 20);
    add(map, "new", 0x13f0, 0x20, 50, 60);
    assert_text(name_at(map, 0x1400, 5), NULL);
    assert_text(name_at(map, 0x1400, 15), "old");
    assert_text(name_at(map, 0x1400, 49), "old");
    assert_text(name_at(map, 0x1400, 55), NULL);
    assert_text(name_at(map, 0x1400, 60), "new");
    assert_text(name_at(map, 0x1410, 60), "old");
    add(map, "new", 0x1000, 0x1000, 70, 80);
    assert_text(name_at(map, 0x1400, 75), "new");
}

TEST(moved_code_keeps_its_name)
{
    OWNED(glossary) glossary = glossary_new();
    OWNED(jit_map) map = jit_map_new(glossary);
    add(map, "moved", 0x1000, 0x10, 1, 1);
    jit_map_move(map, 0x1000, 0x8000, 5, 5);
    assert_text(name_at(map, 0x800f, 4), NULL);
    assert_text(name_at(map, 0x800f, 5), "moved");
    assert_text(name_at(map, 0x8010, 5), NULL);
}

TEST(it_agrees_with_a_search_of_every_entry)
{
    OWNED(glossary) glossary = glossary_new();
    OWNED(jit_map) map = jit_map_new(glossary);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    uint64_t starts[2000];
    uint64_t sizes[COUNT_OF(starts)];
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        starts[i] = (uint64_t)g_rand_int_range(dice, 0, 1 << 22);
        sizes[i] = 1 + (uint64_t)g_rand_int_range(dice, 0, 2 << g_rand_int_range(dice, 0, 21));
        g_autofree char *name = g_strdup_printf("%zu", i);
        add(map, name, starts[i], sizes[i], i, i);
    }
    for (int trial = 0; trial < 5000; trial++) {
        uint64_t address = (uint64_t)g_rand_int_range(dice, 0, 1 << 22);
        int time = g_rand_int_range(dice, 0, COUNT_OF(starts));
        int last = time;
        while (last >= 0 && address - starts[last] >= sizes[last])
            last--;
        g_autofree char *name = last < 0 ? NULL : g_strdup_printf("%d", last);
        assert_text(name_at(map, address, (uint64_t)time), name);
    }
}
