#include "worker/runtimes/code_index.h"

#include <string.h>

#include "base/clock.h"
#include "base/sorted.h"

enum {
    PIECE_BYTES = 768, /* with what a reader adds to it */
    PLACE_BYTES = 64,
    /* A piece that has gone unsampled for longer is unlikely to have run just before it went. */
    RECENT_S = 2,
    /* Time for code to have come and gone unseen. */
    LATE_MS = 100,
};

struct entry {
    uint64_t start;
    struct piece *piece;
};

struct code_index {
    struct target_memory *memory;
    struct glossary *glossary;
    piece_read_fn *read;
    void *context;
    GArray *entries; /* by start, with no overlaps */
    /* Of the look in which the index was last used: */
    uint64_t look;
    GPtrArray *retired;
    struct pair_map vacant; /* addresses */
    enum code_change change;
};

static void forget_places(struct piece *piece)
{
    g_clear_pointer(&piece->places, g_ptr_array_unref);
    pair_map_clear(&piece->place_numbers);
    piece->has_doubtful_places = false;
}

static void free_piece(void *piece)
{
    forget_places(piece);
    g_free(piece);
}

static struct piece *piece_at(const struct code_index *index, size_t position)
{
    return g_array_index(index->entries, struct entry, position).piece;
}

struct code_index *code_index_new(struct target_memory *memory, struct glossary *glossary,
                                  piece_read_fn *read, void *context)
{
    struct code_index *index = g_new(struct code_index, 1);
    *index = (struct code_index){memory,
                                 glossary,
                                 read,
                                 context,
                                 .entries = g_array_new(false, false, sizeof(struct entry)),
                                 .retired = g_ptr_array_new_with_free_func(free_piece)};
    return index;
}

void code_index_free(struct code_index *index)
{
    if (!index)
        return;
    for (guint i = 0; i < index->entries->len; i++)
        free_piece(piece_at(index, i));
    g_array_unref(index->entries);
    g_ptr_array_unref(index->retired);
    pair_map_clear(&index->vacant);
    g_free(index);
}

static bool still_holds(const struct code_index *index, struct piece *piece)
{
    if (code_index_holds(index, piece))
        return true;
    for (size_t i = 0; i < piece->n_witnesses; i++) {
        const struct witness *witness = &piece->witnesses[i];
        if (target_memory_number(index->memory, witness->address, witness->width) != witness->value)
            return false;
    }
    piece->checked_look = index->look;
    if (piece->has_doubtful_places)
        forget_places(piece);
    return true;
}

static bool is_recent_at(uint64_t event_ns, uint64_t then_ns)
{
    return event_ns && clock_since(event_ns, then_ns) <= RECENT_S * NS_PER_S;
}

/* By the time of the sample, however long that has waited. */
static bool is_recent(const struct code_index *index, uint64_t event_ns)
{
    return is_recent_at(event_ns, index->memory->sampled_ns);
}

static bool is_late(const struct code_index *index, uint64_t read_ns)
{
    return clock_since(index->memory->sampled_ns, read_ns) > LATE_MS * NS_PER_MS;
}

static bool is_in_backlog(const struct target_memory *memory)
{
    return memory->sampled_ns <= memory->backlog_end_ns;
}

static void note_backlog(const struct code_index *index)
{
    struct target_memory *memory = index->memory;
    if (!is_late(index, index->look))
        return;
    if (!is_in_backlog(memory))
        memory->backlog_start_ns = memory->sampled_ns;
    memory->backlog_end_ns = index->look;
}

static void insert(struct code_index *index, struct piece *piece)
{
    size_t first = sorted_count_up_to(index->entries, piece->start);
    first -= first && piece_at(index, first - 1)->end > piece->start;
    size_t last = sorted_count_up_to(index->entries, piece->end - 1);
    for (size_t i = first; i < last; i++) {
        struct piece *old = piece_at(index, i);
        if (is_recent(index, old->checked_look) &&
            (old->identity != piece->identity || old->start != piece->start ||
             old->end != piece->end))
            code_index_doubt(index, piece);
        g_ptr_array_add(index->retired, old);
    }
    g_array_remove_range(index->entries, (guint)first, (guint)(last - first));
    g_array_insert_vals(index->entries, (guint)first, &(struct entry){piece->start, piece}, 1);
    piece->checked_look = index->look;
    piece->changed_ns = clock_now_ns();
    index->change = MAX(index->change, CODE_ADDED);
    glossary_charge(index->glossary, PIECE_BYTES);
}

struct piece *code_index_find(struct code_index *index, uint64_t address)
{
    uint64_t look = memory_cache_look(index->memory->cache);
    if (index->look != look) {
        index->look = look;
        g_ptr_array_set_size(index->retired, 0);
        pair_map_clear(&index->vacant);
    }
    note_backlog(index);
    size_t after = sorted_count_up_to(index->entries, address);
    struct piece *known = after ? piece_at(index, after - 1) : NULL;
    known = known && address < known->end ? known : NULL;
    if (known && still_holds(index, known))
        return known;

    if (!pair_map_get(&index->vacant, address, 0)) {
        g_autofree struct piece *fresh = index->read(index->context, address);
        if (fresh && fresh->start <= address && address < fresh->end) {
            insert(index, fresh);
            return MOVE(fresh);
        }
        pair_map_put(&index->vacant, address, 0, true);
    }
    if (!known || index->memory->is_gone)
        return known;
    if (!is_recent(index, known->checked_look))
        return NULL;
    /* Nothing has taken its place, so a sample there is from its last moments, unless there has
     * been time for another to come and go. */
    known->changed_ns = index->memory->replaced_ns = index->look;
    index->change = CODE_REPLACED;
    return known;
}

bool code_index_holds(const struct code_index *index, const struct piece *piece)
{
    return piece->checked_look == index->look;
}

bool code_index_is_fresh(const struct code_index *index, const struct piece *piece)
{
    return piece->changed_ns >= index->look && !is_in_backlog(index->memory);
}

bool code_index_is_newer(const struct code_index *index, const struct piece *piece)
{
    return index->memory->sampled_ns <= piece->doubted_until_ns;
}

bool code_index_doubts(const struct code_index *index, const struct piece *piece)
{
    const struct target_memory *memory = index->memory;
    /* Even the youngest samples of a backlog may be of code that came and went during it, and
     * what the process did meanwhile is known only from before. */
    uint64_t unseen_from_ns = is_in_backlog(memory) ? memory->backlog_start_ns : memory->sampled_ns;
    return code_index_is_newer(index, piece) ||
           ((is_in_backlog(memory) || is_late(index, piece->changed_ns)) &&
            is_recent_at(memory->replaced_ns, unseen_from_ns) &&
            is_recent(index, piece->changed_ns));
}

void code_index_doubt(struct code_index *index, struct piece *piece)
{
    piece->doubted_until_ns = piece->changed_ns = index->memory->replaced_ns = clock_now_ns();
    index->change = CODE_REPLACED;
}

enum code_change code_index_take_change(struct code_index *index)
{
    enum code_change change = index->change;
    index->change = CODE_UNCHANGED;
    return change;
}

uint64_t piece_witness(struct piece *piece, struct target_memory *memory, uint64_t address,
                       size_t width)
{
    g_assert(piece->n_witnesses < PIECE_MAX_WITNESSES);
    uint64_t value = target_memory_number(memory, address, width);
    piece->witnesses[piece->n_witnesses++] = (struct witness){address, value, width};
    return value;
}

struct place *piece_place(const struct piece *piece, uint64_t key, uint32_t variant)
{
    uint32_t number = pair_map_get(&piece->place_numbers, key, variant);
    return number ? piece->places->pdata[number - 1] : NULL;
}

struct place *code_index_add_place(struct code_index *index, struct piece *piece, uint64_t key,
                                   uint32_t variant, struct site *const *sites, size_t n_sites)
{
    size_t size = n_sites * sizeof(struct site *);
    struct place *place = g_malloc0(sizeof *place + size);
    place->n_sites = (uint32_t)n_sites;
    if (size)
        memcpy(place->sites, sites, size);
    if (!piece->places)
        piece->places = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(piece->places, place);
    pair_map_put(&piece->place_numbers, key, variant, piece->places->len);
    /* A piece that is newer than the sample may be newer than the rest of what this look has read.
     */
    piece->has_doubtful_places |= code_index_doubts(index, piece);
    glossary_charge(index->glossary, PLACE_BYTES + size);
    return place;
}
