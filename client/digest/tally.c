#include "digest/tally.h"

#include "base/sorted.h"

struct tally {
    GHashTable *by_key;
    GPtrArray *rows;
    double total;
};

static guint hash_key(const void *key)
{
    const uint64_t *parts = ((const struct tally_key *)key)->parts;
    return (g_int64_hash(&parts[0]) * 31 + g_int64_hash(&parts[1])) * 31 + g_int64_hash(&parts[2]);
}

static gboolean is_same_key(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct tally_key)) == 0;
}

struct tally *tally_new(void)
{
    struct tally tally = {g_hash_table_new(hash_key, is_same_key),
                          g_ptr_array_new_with_free_func(g_free), 0};
    return g_memdup2(&tally, sizeof tally);
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    g_hash_table_unref(tally->by_key);
    g_ptr_array_unref(tally->rows);
    g_free(tally);
}

void tally_add(struct tally *tally, struct tally_key key, const struct profile_sample *sample)
{
    struct tally_row *row = g_hash_table_lookup(tally->by_key, &key);
    if (!row) {
        row = g_memdup2(&(struct tally_row){key, .heaviest = sample}, sizeof *row);
        g_hash_table_add(tally->by_key, row);
        g_ptr_array_add(tally->rows, row);
    }
    row->weight += (double)sample->period;
    row->count++;
    row->heaviest = sample->period > row->heaviest->period ? sample : row->heaviest;
    tally->total += (double)sample->period;
}

static int by_weight(const void *left, const void *right)
{
    return COMPARE((*(struct tally_row *const *)right)->weight,
                   (*(struct tally_row *const *)left)->weight);
}

const GPtrArray *tally_rows(struct tally *tally)
{
    g_ptr_array_sort(tally->rows, by_weight);
    return tally->rows;
}

double tally_weight_of(const struct tally *tally, struct tally_key key)
{
    const struct tally_row *row = g_hash_table_lookup(tally->by_key, &key);
    return row ? row->weight : 0;
}

double tally_total(const struct tally *tally)
{
    return tally->total;
}
