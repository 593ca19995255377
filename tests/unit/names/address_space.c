#include "unit.h"

#include "worker/address_space.h"

#include <inttypes.h>

/* The space keeps the only reference to the module. A path in brackets is bare memory. */
static void map(struct address_space *space, uint64_t start, uint64_t end, const char *path,
                uint64_t offset)
{
    Pcd__Module__Kind kind = *path == '[' ? PCD__MODULE__KIND__MEMORY : PCD__MODULE__KIND__FILE;
    struct module *module = module_new(1, kind, path, -1, "it is not there");
    address_space_map(space, &(struct mapping_facts){.start = start, .end = end, .offset = offset},
                      module);
    module_unref(module);
}

static char *place_of(const struct address_space *space, uint64_t address)
{
    const struct site *site = address_space_find(space, address);
    return site ? g_strdup_printf("%s+%" PRIx64, site->module->path, site->offset) : NULL;
}

TEST(mapping_holds_its_start_but_not_its_end)
{
    OWNED(address_space) space = address_space_new(NULL);
    map(space, 0x1000, 0x2000, "a", 0x5000);
    assert_new_text(place_of(space, 0xfff), NULL);
    assert_new_text(place_of(space, 0x1000), "a+5000");
    assert_new_text(place_of(space, 0x1fff), "a+5fff");
    assert_new_text(place_of(space, 0x2000), NULL);
}

TEST(mapping_inside_another_splits_it_and_both_halves_keep_their_offsets)
{
    OWNED(address_space) space = address_space_new(NULL);
    map(space, 0x1000, 0x4000, "a", 0);
    map(space, 0x2000, 0x3000, "b", 0);
    assert_new_text(place_of(space, 0x1fff), "a+fff");
    assert_new_text(place_of(space, 0x2000), "b+0");
    assert_new_text(place_of(space, 0x3000), "a+2000");
}

TEST(mapping_across_several_trims_the_outer_ones_and_removes_the_rest)
{
    OWNED(address_space) space = address_space_new(NULL);
    map(space, 0x5000, 0x7000, "c", 0);
    map(space, 0x3000, 0x4000, "b", 0);
    map(space, 0, 0x2000, "a", 0);
    map(space, 0x1000, 0x6000, "d", 0);
    assert_new_text(place_of(space, 0xfff), "a+fff");
    assert_new_text(place_of(space, 0x1000), "d+0");
    assert_new_text(place_of(space, 0x3000), "d+2000");
    assert_new_text(place_of(space, 0x5fff), "d+4fff");
    assert_new_text(place_of(space, 0x6000), "c+1000");
}

TEST(child_replaces_a_mapping_and_its_parent_keeps_the_old_one)
{
    OWNED(address_space) parent = address_space_new(NULL);
    map(parent, 0x1000, 0x2000, "old", 0);
    OWNED(address_space) child = address_space_new(parent);
    assert_new_text(place_of(child, 0x1010), "old+10");
    map(child, 0x1000, 0x2000, "new", 0);
    assert_new_text(place_of(child, 0x1010), "new+10");
    assert_new_text(place_of(parent, 0x1010), "old+10");
}

TEST(range_that_wraps_changes_nothing)
{
    OWNED(address_space) space = address_space_new(NULL);
    map(space, 0x1000, 0x4000, "a", 0);
    map(space, 0x3000, 0x2000, "b", 0);
    assert_new_text(place_of(space, 0x3000), "a+2000");
}

TEST(code_in_no_file_is_known_by_its_address)
{
    OWNED(address_space) space = address_space_new(NULL);
    map(space, 0x1000, 0x2000, "[jit]", 0);
    assert_new_text(place_of(space, 0x1234), "[jit]+1234");
}
