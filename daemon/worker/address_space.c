#include "worker/address_space.h"

#include "base/sorted.h"

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t bias; /* an address less this is its offset in the module */
    struct module *module;
};

struct address_space {
    GArray *regions; /* by start, with no overlaps */
};

static void clear_region(void *element)
{
    module_unref(((struct region *)element)->module);
}

static void insert(struct address_space *space, size_t index, struct region region)
{
    module_ref(region.module);
    g_array_insert_val(space->regions, (guint)index, region);
}

static struct region *region_at(const struct address_space *space, size_t index)
{
    return &g_array_index(space->regions, struct region, index);
}

struct address_space *address_space_new(const struct address_space *parent)
{
    struct address_space *space = g_new0(struct address_space, 1);
    space->regions = g_array_new(false, false, sizeof(struct region));
    g_array_set_clear_func(space->regions, clear_region);
    for (size_t i = 0; parent && i < parent->regions->len; i++)
        insert(space, i, *region_at(parent, i));
    return space;
}

void address_space_free(struct address_space *space)
{
    if (!space)
        return;
    g_array_unref(space->regions);
    g_free(space);
}

/* Makes `address` a boundary, and gives the index of the first region from there on. */
static size_t split_at(struct address_space *space, uint64_t address)
{
    size_t index = address ? sorted_count_up_to(space->regions, address - 1) : 0;
    if (index && region_at(space, index - 1)->end > address) {
        struct region upper = *region_at(space, index - 1);
        upper.start = region_at(space, index - 1)->end = address;
        insert(space, index, upper);
    }
    return index;
}

void address_space_map(struct address_space *space, const struct mapping_facts *mapping,
                       struct module *module)
{
    if (mapping->start >= mapping->end)
        return;
    size_t first = split_at(space, mapping->start);
    size_t last = split_at(space, mapping->end);
    uint64_t bias = module->kind == PCD__MODULE__KIND__FILE ? mapping->start - mapping->offset : 0;
    insert(space, last, (struct region){mapping->start, mapping->end, bias, module});
    g_array_remove_range(space->regions, (guint)first, (guint)(last - first));
}

struct site *address_space_find(const struct address_space *space, uint64_t address)
{
    size_t after = sorted_count_up_to(space->regions, address);
    const struct region *region = after ? region_at(space, after - 1) : NULL;
    return region && address < region->end ? module_site(region->module, address - region->bias)
                                           : NULL;
}

/* What its module's own addresses are moved by, if that has been read. */
static bool find_load_bias(const struct region *region, uint64_t *bias)
{
    const struct elf_image *image = module_image(region->module);
    const GElf_Phdr *segment;
    for (size_t i = 0; image && (segment = elf_image_segment(image, i)); i++) {
        uint64_t start = region->bias + segment->p_offset;
        if (segment->p_flags & PF_X && start < region->end &&
            start + segment->p_filesz > region->start) {
            *bias = start - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

bool address_space_load_bias(const struct address_space *space, const struct module *module,
                             uint64_t *bias)
{
    for (size_t i = 0; i < space->regions->len; i++)
        if (region_at(space, i)->module == module && find_load_bias(region_at(space, i), bias))
            return true;
    return false;
}

struct site *address_space_find_variable(const struct address_space *space, uint64_t address)
{
    /* A file's data follows its code. */
    size_t after = sorted_count_up_to(space->regions, address);
    const struct region *region = after ? region_at(space, after - 1) : NULL;
    uint64_t bias;
    return region && find_load_bias(region, &bias) ? module_variable(region->module, address - bias)
                                                   : NULL;
}
