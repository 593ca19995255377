#include "profile/code_store.h"

#include "base/pair_map.h"
#include "base/sorted.h"

struct placement {
    uint64_t offset;
    const struct code_piece *piece;
};

struct module_code {
    GArray *placements;
    bool is_sorted;
};

struct code_store {
    GHashTable *pieces;  /* a set, by content */
    GHashTable *modules; /* of struct module_code, by index */
    GPtrArray *callee_names;
    struct pair_map callee_numbers; /* by address and module, from 1 */
};

static guint hash_piece(const void *element)
{
    const struct code_piece *piece = element;
    return g_int64_hash(&piece->address) + g_bytes_hash(piece->bytes);
}

static gboolean same_piece(const void *left, const void *right)
{
    const struct code_piece *a = left;
    const struct code_piece *b = right;
    return a->machine == b->machine && a->offset == b->offset && a->address == b->address &&
           g_bytes_equal(a->bytes, b->bytes);
}

static void free_piece(void *element)
{
    struct code_piece *piece = element;
    g_bytes_unref(piece->bytes);
    g_free(piece);
}

static void free_module(void *element)
{
    struct module_code *module = element;
    g_array_unref(module->placements);
    g_free(module);
}

struct code_store *code_store_new(void)
{
    struct code_store *store = g_new0(struct code_store, 1);
    store->pieces = g_hash_table_new_full(hash_piece, same_piece, free_piece, NULL);
    store->modules = g_hash_table_new_full(NULL, NULL, NULL, free_module);
    store->callee_names = g_ptr_array_new();
    return store;
}

void code_store_free(struct code_store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->modules);
    g_hash_table_unref(store->pieces);
    g_ptr_array_unref(store->callee_names);
    pair_map_clear(&store->callee_numbers);
    g_free(store);
}

static const struct code_piece *share_piece(struct code_store *store, const Pcd__Code *code)
{
    struct code_piece *piece = g_new(struct code_piece, 1);
    *piece = (struct code_piece){code->machine, code->offset, code->address,
                                 g_bytes_new(code->data.data, code->data.len)};
    const struct code_piece *known = g_hash_table_lookup(store->pieces, piece);
    if (known) {
        free_piece(piece);
        return known;
    }
    g_hash_table_add(store->pieces, piece);
    return piece;
}

static void place(struct code_store *store, uint32_t index, const struct code_piece *piece)
{
    struct module_code *module = g_hash_table_lookup(store->modules, GUINT_TO_POINTER(index));
    if (!module) {
        module = g_new(struct module_code, 1);
        module->placements = g_array_new(false, false, sizeof(struct placement));
        g_hash_table_insert(store->modules, GUINT_TO_POINTER(index), module);
    }
    g_array_append_vals(module->placements, &(struct placement){piece->offset, piece}, 1);
    module->is_sorted = false;
}

bool code_store_add(struct code_store *store, uint32_t module, const Pcd__Code *code,
                    const GPtrArray *strings)
{
    if (!code->data.len || code->n_callee_address != code->n_callee_name ||
        MAX(code->offset, code->address) > UINT64_MAX - code->data.len)
        return false;
    for (size_t i = 0; i < code->n_callee_name; i++) {
        if (code->callee_name[i] >= strings->len)
            return false;
        if (code_store_callee(store, module, code->callee_address[i]))
            continue;
        g_ptr_array_add(store->callee_names, strings->pdata[code->callee_name[i]]);
        pair_map_put(&store->callee_numbers, code->callee_address[i], module,
                     store->callee_names->len);
    }
    place(store, module, share_piece(store, code));
    return true;
}

const struct code_piece *code_store_find(struct code_store *store, uint32_t module, uint64_t offset)
{
    struct module_code *code = g_hash_table_lookup(store->modules, GUINT_TO_POINTER(module));
    if (!code)
        return NULL;
    if (!code->is_sorted)
        g_array_sort(code->placements, sorted_compare);
    code->is_sorted = true;
    size_t after = sorted_count_up_to(code->placements, offset);
    const struct code_piece *piece =
        after ? g_array_index(code->placements, struct placement, after - 1).piece : NULL;
    return piece && offset - piece->offset < g_bytes_get_size(piece->bytes) ? piece : NULL;
}

const char *code_store_callee(const struct code_store *store, uint32_t module, uint64_t address)
{
    uint32_t number = pair_map_get(&store->callee_numbers, address, module);
    return number ? store->callee_names->pdata[number - 1] : NULL;
}
