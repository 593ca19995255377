#include "diff/pace.h"

#include <math.h>

#include "base/sorted.h"

enum {
    MAX_SEEDS = 12,
    MAX_WITNESSES = 5, /* a whole subtree can change together, so more functions prove no more */
};

#define LEAST_SHARE 0.25   /* of the total, for a yardstick */
#define LEAST_CHANCE 0.002 /* that noise moved it as far as it did move */
#define ODDS 10            /* against the likeliest yardstick, beyond which one is not believed */

/* How a row's share of the total changed. */
struct drift {
    uint32_t row;
    double shares[N_SIDES];
    double log_ratio;
    double tolerance;
};

struct yardstick {
    struct ledger *levelled;
    double score;
};

static int by_share(const void *left, const void *right)
{
    const struct drift *a = left;
    const struct drift *b = right;
    return COMPARE(b->shares[SIDE_BASE] + b->shares[SIDE_NEW],
                   a->shares[SIDE_BASE] + a->shares[SIDE_NEW]);
}

static int by_score(const void *left, const void *right)
{
    return COMPARE(((const struct yardstick *)right)->score,
                   ((const struct yardstick *)left)->score);
}

static GArray *drifts_of(const struct ledger *ledger)
{
    g_autofree double *factors = g_new(double, ledger->width);
    for (size_t run = 0; run < ledger->width; run++)
        factors[run] = 1 / ledger->totals[run];
    OWNED(ledger) shares = ledger_scaled(ledger, factors);
    GArray *drifts = g_array_new(false, false, sizeof(struct drift));
    for (uint32_t row = 0; row < ledger->n_rows; row++) {
        struct difference d = ledger_test(shares, ledger_row(shares, row));
        double base = d.means[SIDE_BASE];
        double new = d.means[SIDE_NEW];
        if (base <= 0 || new <= 0)
            continue;
        struct drift drift = {row, {base, new}, log(new / base), 6 * d.error / (base + new)};
        g_array_append_val(drifts, drift);
    }
    g_array_sort(drifts, by_share);
    return drifts;
}

static bool keeps_step(const struct drift *drift, double log_ratio)
{
    return fabs(drift->log_ratio - log_ratio) <= drift->tolerance;
}

/* The ratio of all that keep step with a seed is surer than the seed's own. */
static double centre_near(const GArray *drifts, double log_ratio)
{
    double shares[N_SIDES] = {0};
    for (guint i = 0; i < drifts->len; i++) {
        const struct drift *drift = &g_array_index(drifts, struct drift, i);
        for (int side = 0; side < N_SIDES && keeps_step(drift, log_ratio); side++)
            shares[side] += drift->shares[side];
    }
    return log(shares[SIDE_NEW] / shares[SIDE_BASE]);
}

/* It is the likelier the less it moved, the more of the program it is, and the more functions would
 * otherwise have had to change by just the same factor. */
static bool try_yardstick(const struct ledger *ledger, const GArray *drifts, double log_ratio,
                          struct yardstick *yardstick)
{
    g_autofree double *costs = g_new0(double, ledger->width);
    double share = 0;
    double sum_of_squares = 0;
    for (guint i = 0; i < drifts->len; i++) {
        const struct drift *drift = &g_array_index(drifts, struct drift, i);
        if (!keeps_step(drift, log_ratio))
            continue;
        share += drift->shares[SIDE_BASE];
        sum_of_squares += pow(drift->shares[SIDE_BASE], 2);
        for (size_t run = 0; run < ledger->width; run++)
            costs[run] += ledger_row(ledger, drift->row)[run];
    }
    struct difference moved = ledger_test(ledger, costs);
    if (share < LEAST_SHARE || moved.chance < LEAST_CHANCE)
        return false;
    for (size_t run = 0; run < ledger->width; run++) {
        if (costs[run] <= 0)
            return false;
        costs[run] = moved.means[SIDE_BASE] / costs[run];
    }
    double n_witnesses = fmin(share * share / sum_of_squares, MAX_WITNESSES);
    *yardstick = (struct yardstick){ledger_scaled(ledger, costs),
                                    noise_log_likelihood(&moved) + 2 * log(share * n_witnesses)};
    return true;
}

GPtrArray *pace_level(const struct ledger *ledger)
{
    GPtrArray *levelled = g_ptr_array_new_with_free_func((GDestroyNotify)ledger_free);
    if (ledger->n_runs[SIDE_BASE] < 2 || ledger->n_runs[SIDE_NEW] < 2)
        return levelled;
    g_autoptr(GArray) drifts = drifts_of(ledger);
    struct yardstick yardsticks[MAX_SEEDS];
    double centres[MAX_SEEDS];
    size_t n = 0;
    for (guint i = 0; i < MIN(drifts->len, MAX_SEEDS); i++) {
        const struct drift *seed = &g_array_index(drifts, struct drift, i);
        bool is_known = false;
        for (size_t k = 0; k < n; k++)
            is_known |= keeps_step(seed, centres[k]);
        centres[n] = centre_near(drifts, seed->log_ratio);
        if (!is_known && try_yardstick(ledger, drifts, centres[n], &yardsticks[n]))
            n++;
    }
    qsort(yardsticks, n, sizeof *yardsticks, by_score);
    for (size_t i = 0; i < n; i++)
        if (yardsticks[i].score > yardsticks[0].score - log(ODDS))
            g_ptr_array_add(levelled, yardsticks[i].levelled);
        else
            ledger_free(yardsticks[i].levelled);
    return levelled;
}
