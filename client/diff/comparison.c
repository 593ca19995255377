#include "diff/comparison.h"

#include <math.h>
#include <string.h>

#include "base/sorted.h"
#include "diff/caveats.h"
#include "diff/footing.h"
#include "diff/judgement.h"
#include "diff/matching.h"
#include "diff/moves.h"

static void enter_run(struct ledger *ledger, size_t index, const struct matched_run *run)
{
    const struct function_table *functions = run->analysis->functions;
    ledger->totals[index] = run->analysis->total * run->scale;
    for (size_t i = 0; i < function_table_size(functions); i++)
        if (run->rows[i] != NO_ROW)
            ledger_row(ledger, run->rows[i])[index] +=
                function_table_get(functions, i)->self * run->scale;
}

/* Gives what judgement_pass does. */
static const struct comparison_row *weigh(struct comparison *c, const struct run *runs,
                                          const struct footing *footings, struct ledger *ledger)
{
    g_autofree struct matched_run *matched = g_new(struct matched_run, ledger->width);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    bool all_have_cost = true;
    for (size_t i = 0; i < ledger->width; i++) {
        uint32_t *rows = matching_rows(c->matching, runs[i].analysis);
        g_ptr_array_add(tables, rows);
        matched[i] = (struct matched_run){runs[i].analysis, rows, footings[i].scale};
        ledger->quanta[i] = footings[i].quantum;
        enter_run(ledger, i, &matched[i]);
        all_have_cost &= ledger->totals[i] > 0;
    }
    judgement_state(ledger, c);
    if (!all_have_cost)
        return NULL;
    moves_settle(matched, ledger, c->rows);
    return judgement_pass(ledger, c);
}

static void clear_warning(void *element)
{
    g_free(((struct comparison_warning *)element)->message);
}

struct comparison *comparison_new(const struct comparison_request *request, struct error *err)
{
    OWNED(comparison) c = g_new0(struct comparison, 1);
    c->gate = request->gate;
    c->noise = NAN;
    c->rows = g_array_new(false, false, sizeof(struct comparison_row));
    c->warnings = g_array_new(false, false, sizeof(struct comparison_warning));
    g_array_set_clear_func(c->warnings, clear_warning);

    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct run));
    for (int side = 0; side < N_SIDES; side++) {
        c->sides[side].n_runs = request->n_runs[side];
        g_array_append_vals(all, request->runs[side], (guint)request->n_runs[side]);
    }
    const struct run *runs = &g_array_index(all, struct run, 0);
    g_autofree struct footing *footings = g_new(struct footing, all->len);
    if (!footing_find(runs, all->len, c, footings, err))
        return NULL;

    c->matching = matching_new(request, c->rows);
    OWNED(ledger) ledger = ledger_new(c->rows->len, request->n_runs);
    caveats_add(c, runs, all->len, weigh(c, runs, footings, ledger));
    return MOVE(c);
}

void comparison_free(struct comparison *c)
{
    if (!c)
        return;
    matching_free(c->matching);
    g_array_unref(c->rows);
    g_array_unref(c->warnings);
    g_free(c);
}

static int by_interest(const void *left, const void *right)
{
    const struct comparison_row *a = *(const struct comparison_row *const *)left;
    const struct comparison_row *b = *(const struct comparison_row *const *)right;
    int order = COMPARE(b->exceeds_gate + b->is_significant, a->exceeds_gate + a->is_significant);
    order = order ? order
                  : COMPARE(fabs(b->cost[SIDE_NEW] - b->cost[SIDE_BASE]),
                            fabs(a->cost[SIDE_NEW] - a->cost[SIDE_BASE]));
    order = order ? order : COMPARE(b->cost[SIDE_NEW], a->cost[SIDE_NEW]);
    return order ? order : strcmp(a->name, b->name);
}

GPtrArray *comparison_rank(const struct comparison *c)
{
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 0; i < c->rows->len; i++)
        if (comparison_row(c, i)->cost[SIDE_BASE] + comparison_row(c, i)->cost[SIDE_NEW] > 0)
            g_ptr_array_add(ranked, comparison_row(c, i));
    g_ptr_array_sort(ranked, by_interest);
    return ranked;
}
