#include "analysis/digest/ranking.h"

#include "base/sorted.h"

struct ranking {
    GHashTable *by_key;
    GPtrArray *rows;
    double total;
};

static guint hash_key(const void *key)
{
    const uint64_t *parts = ((const struct ranking_key *)key)->parts;
    return (g_int64_hash(&parts[0]) * 31 + g_int64_hash(&parts[1])) * 31 + g_int64_hash(&parts[2]);
}

static gboolean is_same_key(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct ranking_key)) == 0;
}

struct ranking *ranking_new(void)
{
    struct ranking ranking = {g_hash_table_new(hash_key, is_same_key),
                              g_ptr_array_new_with_free_func(g_free), 0};
    return g_memdup2(&ranking, sizeof ranking);
}

void ranking_free(struct ranking *ranking)
{
    if (!ranking)
        return;
    g_hash_table_unref(ranking->by_key);
    g_ptr_array_unref(ranking->rows);
    g_free(ranking);
}

void ranking_add(struct ranking *ranking, struct ranking_key key,
                 const struct profile_sample *sample)
{
    struct ranking_row *row = g_hash_table_lookup(ranking->by_key, &key);
    if (!row) {
        row = g_memdup2(&(struct ranking_row){key, .heaviest = sample}, sizeof *row);
        g_hash_table_add(ranking->by_key, row);
        g_ptr_array_add(ranking->rows, row);
    }
    row->weight += (double)sample->period;
    row->count++;
    row->heaviest = sample->period > row->heaviest->period ? sample : row->heaviest;
    ranking->total += (double)sample->period;
}

static int by_weight(const void *left, const void *right)
{
    return COMPARE((*(struct ranking_row *const *)right)->weight,
                   (*(struct ranking_row *const *)left)->weight);
}

const GPtrArray *ranking_rows(struct ranking *ranking)
{
    g_ptr_array_sort(ranking->rows, by_weight);
    return ranking->rows;
}

double ranking_weight_of(const struct ranking *ranking, struct ranking_key key)
{
    const struct ranking_row *row = g_hash_table_lookup(ranking->by_key, &key);
    return row ? row->weight : 0;
}

double ranking_total(const struct ranking *ranking)
{
    return ranking->total;
}
