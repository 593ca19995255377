#include "worker/code_picker.h"

enum {
    FIRST_BYTES_PER_SAMPLE = 4 << 10,
    HALVED_EVERY_BYTES = 24 << 10,
    LEAST_SAMPLES = 2,
    MAX_KEPT_BYTES = 1 << 20,
    /* One sample in so many also counts for its callers. A prime, to keep clear of their rhythm. */
    CALLERS_EVERY = 17,
};

struct place {
    uint32_t piece;     /* from 1; 0 while it is unknown */
    uint32_t n_samples; /* until then */
};

struct piece {
    uint32_t n_samples;
    bool is_picked;
};

struct code_picker {
    code_wanted_fn *on_wanted;
    void *context;
    GArray *places; /* by location */
    GArray *pieces;
    struct pair_map piece_numbers; /* by offset and module */
    size_t kept_bytes;
    unsigned n_since_callers;
};

struct code_picker *code_picker_new(code_wanted_fn *on_wanted, void *context)
{
    struct code_picker *picker = g_new0(struct code_picker, 1);
    picker->on_wanted = on_wanted;
    picker->context = context;
    picker->places = g_array_new(false, true, sizeof(struct place));
    picker->pieces = g_array_new(false, true, sizeof(struct piece));
    return picker;
}

void code_picker_free(struct code_picker *picker)
{
    if (!picker)
        return;
    g_array_unref(picker->places);
    g_array_unref(picker->pieces);
    pair_map_clear(&picker->piece_numbers);
    g_free(picker);
}

static struct place *place_of(const struct code_picker *picker, const struct site *site)
{
    if (site->location.id >= picker->places->len)
        g_array_set_size(picker->places, site->location.id + 1);
    return &g_array_index(picker->places, struct place, site->location.id);
}

static bool is_paid_for(const struct code_picker *picker, uint64_t n_samples, uint32_t size)
{
    /* By what will have been kept, so that one long function cannot crowd out many short ones. */
    size_t kept_bytes = picker->kept_bytes + size;
    return n_samples >= LEAST_SAMPLES && kept_bytes <= MAX_KEPT_BYTES &&
           (n_samples * FIRST_BYTES_PER_SAMPLE) >> (kept_bytes / HALVED_EVERY_BYTES) >= size;
}

static void add_samples(struct code_picker *picker, const struct site *site, uint32_t n_samples)
{
    struct place *place = place_of(picker, site);
    if (!place->piece) {
        place->n_samples += n_samples;
        return;
    }
    struct piece *piece = &g_array_index(picker->pieces, struct piece, place->piece - 1);
    piece->n_samples += n_samples;
    if (piece->is_picked || !is_paid_for(picker, piece->n_samples, site->name->piece_size))
        return;
    piece->is_picked = true;
    picker->kept_bytes += site->name->piece_size;
    picker->on_wanted(picker->context, site->module, site->name->piece_offset,
                      site->name->piece_size);
}

void code_picker_count(struct code_picker *picker, struct site *const *frames, size_t n_frames)
{
    picker->n_since_callers = (picker->n_since_callers + 1) % CALLERS_EVERY;
    for (size_t i = 0; i < (picker->n_since_callers ? MIN(n_frames, 1) : n_frames); i++)
        add_samples(picker, frames[i], 1);
}

void code_picker_place(struct code_picker *picker, const struct site *site)
{
    struct place *place = place_of(picker, site);
    if (place->piece || !site->name->piece_size)
        return;
    place->piece = pair_map_get(&picker->piece_numbers, site->name->piece_offset, site->module->id);
    if (!place->piece) {
        place->piece = g_array_set_size(picker->pieces, picker->pieces->len + 1)->len;
        pair_map_put(&picker->piece_numbers, site->name->piece_offset, site->module->id,
                     place->piece);
    }
    add_samples(picker, site, place->n_samples);
}

void code_picker_charge(struct code_picker *picker, size_t bytes)
{
    picker->kept_bytes += bytes;
}
