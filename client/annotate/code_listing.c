#include "annotate/code_listing.h"

#include "base/sorted.h"

enum {
    MAX_TWINS_TRIED = 256
};

/* A sampled place, and the piece of code that it is in. */
struct hit {
    const struct place_cost *place;
    uint64_t offset;
    const struct code_piece *piece;
    uint32_t module; /* that has the piece */
    const char *build_id;
};

static void free_block(void *element)
{
    struct code_block *block = element;
    g_byte_array_unref(block->bytes);
    g_array_unref(block->instructions);
    g_free(block->rows);
    g_free(block);
}

/* Each segment has its own modules, and keeps only the code that was hot in it. */
static void borrow_piece(const struct profile *profile, const GArray *lenders, struct hit *hit)
{
    for (guint i = 0; !hit->piece && *hit->build_id && i < lenders->len; i++) {
        hit->module = g_array_index(lenders, uint32_t, i);
        if (profile_module(profile, hit->module)->build_id == hit->build_id)
            hit->piece = code_store_find(profile->code, hit->module, hit->offset);
    }
}

static int by_piece(const void *left, const void *right)
{
    const struct hit *a = left;
    const struct hit *b = right;
    int order = g_strcmp0(a->build_id, b->build_id);
    order = order ? order : COMPARE(a->piece->offset, b->piece->offset);
    return order ? order : g_bytes_compare(a->piece->bytes, b->piece->bytes);
}

static GArray *find_hits(const struct profile *profile, const struct function_costs *costs,
                         double *uncovered)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct hit));
    g_autoptr(GArray) lenders = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < costs->places->len; i++) {
        const struct place_cost *place = costs->places->pdata[i];
        const struct profile_location *at = profile_location(profile, place->location);
        struct hit hit = {place, at->offset, code_store_find(profile->code, at->module, at->offset),
                          at->module, profile_module(profile, at->module)->build_id};
        g_array_append_val(all, hit);
        if (hit.piece && lenders->len < MAX_TWINS_TRIED &&
            g_hash_table_add(seen, (void *)hit.piece))
            g_array_append_val(lenders, hit.module);
    }
    GArray *hits = g_array_new(false, false, sizeof(struct hit));
    for (guint i = 0; i < all->len; i++) {
        struct hit *hit = &g_array_index(all, struct hit, i);
        borrow_piece(profile, lenders, hit);
        if (hit->piece)
            g_array_append_val(hits, *hit);
        else
            *uncovered += hit->place->cost.total;
    }
    g_array_sort(hits, by_piece);
    return hits;
}

/* A long function comes in pieces, and an instruction may lie across two. */
static bool goes_on(const struct hit *last, const struct hit *next)
{
    return next->build_id == last->build_id && next->place->holder == last->place->holder &&
           next->piece->offset == last->piece->offset + g_bytes_get_size(last->piece->bytes) &&
           (*next->build_id || next->module == last->module);
}

static void add_hit(struct code_block *block, const struct hit *hit)
{
    size_t index = sorted_count_up_to(block->instructions, hit->offset - block->offset) - 1;
    struct code_row *row = &block->rows[index];
    const struct place_cost *place = hit->place;
    cost_add(&row->cost, &place->cost);
    block->total += place->cost.total;
    row->line = place->line;
    /* The kernel is entered from any instruction, by a fault or an interrupt. */
    bool is_call = g_array_index(block->instructions, struct decoded, index).is_call;
    if (!row->callee && is_call && place->callee && place->callee->kind == FUNCTION_USER)
        row->callee = place->callee->name;
}

static struct code_block *new_block(const struct profile *profile, const struct hit *hits,
                                    size_t n_hits)
{
    struct code_block *block = g_new(struct code_block, 1);
    const struct code_piece *first = hits->piece;
    *block = (struct code_block){hits->place->holder, hits->module,   first->machine,
                                 first->offset,       first->address, .bytes = g_byte_array_new()};
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < n_hits; i++) {
        GBytes *bytes = hits[i].piece->bytes;
        if (!i || hits[i].piece != hits[i - 1].piece)
            g_byte_array_append(block->bytes, g_bytes_get_data(bytes, NULL),
                                (guint)g_bytes_get_size(bytes));
        uint64_t position = hits[i].offset - block->offset;
        if (hits[i].place->was_running)
            g_array_append_val(starts, position);
    }
    g_array_sort(starts, sorted_compare);
    block->instructions = disassembly_of(block->machine, block->bytes, block->address, starts);

    block->rows = g_new0(struct code_row, block->instructions->len);
    for (guint i = 0; i < block->instructions->len; i++) {
        const struct decoded *one = &g_array_index(block->instructions, struct decoded, i);
        block->rows[i].instruction = one;
        if (one->target)
            block->rows[i].callee = code_store_callee(profile->code, block->module, one->target);
    }
    for (size_t i = 0; i < n_hits; i++)
        add_hit(block, &hits[i]);
    return block;
}

static int dearest_first(const void *left, const void *right)
{
    return COMPARE((*(const struct code_block *const *)right)->total,
                   (*(const struct code_block *const *)left)->total);
}

struct code_listing *code_listing_new(const struct profile *profile,
                                      const struct function_costs *costs)
{
    struct code_listing *listing = g_new0(struct code_listing, 1);
    listing->blocks = g_ptr_array_new_with_free_func(free_block);
    g_autoptr(GArray) found = find_hits(profile, costs, &listing->uncovered);
    const struct hit *hits = (const struct hit *)found->data;
    for (guint first = 0, end = 1; first < found->len; first = end++) {
        while (end < found->len &&
               (hits[end].piece == hits[end - 1].piece || goes_on(&hits[end - 1], &hits[end])))
            end++;
        struct code_block *block = new_block(profile, hits + first, end - first);
        for (guint i = 0; i < block->instructions->len; i++) {
            const struct decoded *one = &g_array_index(block->instructions, struct decoded, i);
            listing->n_undecoded_bytes += one->text ? 0 : one->size;
        }
        g_ptr_array_add(listing->blocks, block);
    }
    g_ptr_array_sort(listing->blocks, dearest_first);
    return listing;
}

void code_listing_free(struct code_listing *listing)
{
    if (!listing)
        return;
    g_ptr_array_unref(listing->blocks);
    g_free(listing);
}

char *code_block_bytes(const struct code_block *block, const struct decoded *instruction)
{
    GString *hex = g_string_new(NULL);
    for (uint32_t i = 0; i < instruction->size; i++)
        g_string_append_printf(hex, "%s%02x", i ? " " : "",
                               block->bytes->data[instruction->position + i]);
    return g_string_free(hex, false);
}
