#include "diff/ledger.h"

struct ledger *ledger_new(size_t n_rows, const size_t n_runs[N_SIDES])
{
    struct ledger *ledger = g_new(struct ledger, 1);
    size_t width = n_runs[SIDE_BASE] + n_runs[SIDE_NEW];
    *ledger = (struct ledger){
        .n_rows = n_rows,
        .n_runs = {n_runs[SIDE_BASE], n_runs[SIDE_NEW]},
        .width = width,
        .costs = g_new0(double, n_rows *width),
        .totals = g_new0(double, width),
        .quanta = g_new0(double, width),
    };
    return ledger;
}

struct ledger *ledger_scaled(const struct ledger *ledger, const double *factors)
{
    struct ledger *scaled = ledger_new(ledger->n_rows, ledger->n_runs);
    for (size_t run = 0; run < ledger->width; run++) {
        scaled->totals[run] = ledger->totals[run] * factors[run];
        scaled->quanta[run] = ledger->quanta[run] * factors[run];
        for (size_t row = 0; row < ledger->n_rows; row++)
            ledger_row(scaled, row)[run] = ledger_row(ledger, row)[run] * factors[run];
    }
    return scaled;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    g_free(ledger->costs);
    g_free(ledger->totals);
    g_free(ledger->quanta);
    g_free(ledger);
}

double ledger_mean(const struct ledger *ledger, const double *costs, enum side side)
{
    double sum = 0;
    for (size_t run = 0; run < ledger->width; run++)
        sum += ledger_side_of(ledger, run) == side ? costs[run] : 0;
    return sum / (double)ledger->n_runs[side];
}

struct difference ledger_test(const struct ledger *ledger, const double *costs)
{
    size_t n_base = ledger->n_runs[SIDE_BASE];
    return noise_test((struct observations[]){
        {costs, ledger->quanta, n_base},
        {costs + n_base, ledger->quanta + n_base, ledger->n_runs[SIDE_NEW]},
    });
}
