#include "worker/runtimes/jit_map.h"

#include <string.h>

enum {
    MAX_CHAIN = 4096,
    ENTRY_BYTES = 128, /* with its links */
};

/* An entry is linked into the smallest buckets of which it touches no more than two. */
static const unsigned bucket_shifts[] = {10, 15, 20, 32};

struct entry {
    struct jit_entry facts;
    const struct routine *routine; /* made at its first sample */
};

struct link {
    uint32_t entry;
    uint32_t older; /* from 1, or 0 */
};

struct jit_map {
    struct glossary *glossary;
    GArray *entries;
    GArray *links;
    struct pair_map newest_links; /* from 1, by bucket and shift */
    GStringChunk *bytes;
    GPtrArray *line_tables;
};

struct jit_map *jit_map_new(struct glossary *glossary)
{
    struct jit_map *map = g_new0(struct jit_map, 1);
    map->glossary = glossary;
    map->entries = g_array_new(false, false, sizeof(struct entry));
    map->links = g_array_new(false, false, sizeof(struct link));
    map->bytes = g_string_chunk_new(4096);
    map->line_tables = g_ptr_array_new_with_free_func(g_free);
    return map;
}

void jit_map_free(struct jit_map *map)
{
    if (!map)
        return;
    g_array_unref(map->entries);
    g_array_unref(map->links);
    pair_map_clear(&map->newest_links);
    g_string_chunk_free(map->bytes);
    g_ptr_array_unref(map->line_tables);
    g_free(map);
}

void jit_map_clear(struct jit_map *map)
{
    g_array_set_size(map->entries, 0);
    g_array_set_size(map->links, 0);
    pair_map_clear(&map->newest_links);
    g_string_chunk_clear(map->bytes);
    g_ptr_array_set_size(map->line_tables, 0);
}

static struct entry *entry_at(const struct jit_map *map, size_t index)
{
    return &g_array_index(map->entries, struct entry, index);
}

static bool is_range(uint64_t start, uint64_t size)
{
    return size && size <= UINT32_MAX && start + size > start;
}

static void insert(struct jit_map *map, struct entry entry)
{
    const unsigned *shift = bucket_shifts;
    while (entry.facts.size > UINT64_C(1) << *shift)
        shift++;
    uint64_t last = (entry.facts.start + entry.facts.size - 1) >> *shift;
    for (uint64_t bucket = entry.facts.start >> *shift; bucket <= last; bucket++) {
        struct link link = {map->entries->len, pair_map_get(&map->newest_links, bucket, *shift)};
        g_array_append_val(map->links, link);
        pair_map_put(&map->newest_links, bucket, *shift, map->links->len);
    }
    g_array_append_val(map->entries, entry);
    glossary_charge(map->glossary, ENTRY_BYTES);
}

bool jit_map_add(struct jit_map *map, const struct jit_entry *entry)
{
    if (!is_range(entry->start, entry->size))
        return false;
    struct jit_entry kept = *entry;
    kept.name = g_string_chunk_insert(map->bytes, entry->name);
    glossary_charge(map->glossary, strlen(entry->name));
    if (entry->file) {
        size_t size = entry->n_lines * sizeof *entry->lines;
        kept.file = g_string_chunk_insert(map->bytes, entry->file);
        kept.lines = g_memdup2(entry->lines, size);
        g_ptr_array_add(map->line_tables, (void *)kept.lines);
        glossary_charge(map->glossary, size + strlen(entry->file));
    }
    insert(map, (struct entry){.facts = kept});
    return true;
}

/* Of the entries that cover an address at a time. */
struct candidates {
    struct entry *sure; /* the last that was there by then */
    struct entry *maybe[8];
    size_t n_maybe;
    bool are_too_many;
};

static void gather(const struct jit_map *map, uint64_t address, uint64_t time_ns, unsigned shift,
                   struct candidates *found)
{
    uint32_t next = pair_map_get(&map->newest_links, address >> shift, shift);
    for (unsigned n_steps = 0; next; n_steps++) {
        const struct link *link = &g_array_index(map->links, struct link, next - 1);
        struct entry *entry = entry_at(map, link->entry);
        next = link->older;
        if (found->sure && entry < found->sure)
            return;
        if (n_steps == MAX_CHAIN || found->n_maybe == COUNT_OF(found->maybe)) {
            found->are_too_many = true;
            return;
        }
        if (address - entry->facts.start >= entry->facts.size || entry->facts.earliest_ns > time_ns)
            continue;
        if (entry->facts.latest_ns <= time_ns) {
            found->sure = entry;
            return;
        }
        found->maybe[found->n_maybe++] = entry;
    }
}

static struct entry *find_entry(const struct jit_map *map, uint64_t address, uint64_t time_ns)
{
    struct candidates found = {0};
    for (size_t i = 0; i < COUNT_OF(bucket_shifts); i++)
        gather(map, address, time_ns, bucket_shifts[i], &found);
    struct entry *chosen = found.sure;
    for (size_t i = 0; i < found.n_maybe; i++) {
        if (found.sure && found.maybe[i] < found.sure)
            continue;
        if (chosen ? strcmp(chosen->facts.name, found.maybe[i]->facts.name) != 0
                   : found.maybe[i]->facts.may_follow_unseen)
            return NULL;
        chosen = chosen ? chosen : found.maybe[i];
    }
    return found.are_too_many ? NULL : chosen;
}

void jit_map_move(struct jit_map *map, uint64_t from, uint64_t to, uint64_t earliest_ns,
                  uint64_t latest_ns)
{
    const struct entry *old = find_entry(map, from, UINT64_MAX);
    if (!old || old->facts.start != from || !is_range(to, old->facts.size))
        return;
    struct entry moved = *old;
    moved.facts.start = to;
    moved.facts.earliest_ns = earliest_ns;
    moved.facts.latest_ns = latest_ns;
    insert(map, moved);
}

static uint32_t line_at(const struct jit_entry *entry, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = entry->file ? entry->n_lines : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (entry->lines[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? entry->lines[low - 1].line : 0;
}

struct site *jit_map_find(struct jit_map *map, uint64_t address, uint64_t time_ns)
{
    struct entry *entry = find_entry(map, address, time_ns);
    if (!entry)
        return NULL;
    if (!entry->routine)
        entry->routine = glossary_routine(map->glossary, (struct routine_facts){
                                                             .language = "jit",
                                                             .name = entry->facts.name,
                                                             .file = entry->facts.file,
                                                         });
    return glossary_site(map->glossary, entry->routine,
                         line_at(&entry->facts, address - entry->facts.start));
}
