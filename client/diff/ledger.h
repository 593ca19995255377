/* ledger.h: the cost of each row in each run. The base's runs come first. */
#pragma once

#include "diff/noise.h"

struct ledger {
    size_t n_rows;
    size_t n_runs[N_SIDES];
    size_t width;   /* all the runs */
    double *costs;  /* row by row */
    double *totals; /* of each run, with what belongs to no function */
    double *quanta; /* what one sample of each run costs */
};

struct ledger *ledger_new(size_t n_rows, const size_t n_runs[N_SIDES]);
/* A copy in which each run's figures are multiplied by its factor. */
struct ledger *ledger_scaled(const struct ledger *ledger, const double *factors);
void ledger_free(struct ledger *ledger);
DEFINE_OWNED(ledger);

static inline double *ledger_row(const struct ledger *ledger, size_t row)
{
    return ledger->costs + row * ledger->width;
}

static inline enum side ledger_side_of(const struct ledger *ledger, size_t run)
{
    return run < ledger->n_runs[SIDE_BASE] ? SIDE_BASE : SIDE_NEW;
}

/* `costs` has a figure for each run: a row, the totals, or a sum of rows. */
double ledger_mean(const struct ledger *ledger, const double *costs, enum side side);
struct difference ledger_test(const struct ledger *ledger, const double *costs);
