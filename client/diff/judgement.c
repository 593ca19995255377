#include "diff/judgement.h"

#include <math.h>

#include "diff/pace.h"

/* How often noise alone may pass for a change, in either direction. Half of that is growth, so the
 * gate's false alarms come to under 1%. The functions' part is dealt out by their shares of the
 * cost, so that thousands of cold ones do not blunt the test of a hot one. */
#define TOTAL_CHANCE 0.008
#define FUNCTIONS_CHANCE 0.008

struct finding {
    double change;
    bool is_significant;
};

void judgement_state(const struct ledger *ledger, struct comparison *c)
{
    double base_total = ledger_mean(ledger, ledger->totals, SIDE_BASE);
    base_total = base_total > 0 ? base_total : NAN;
    c->change = ledger_mean(ledger, ledger->totals, SIDE_NEW) / base_total - 1;
    for (size_t i = 0; i < ledger->n_rows; i++) {
        struct comparison_row *row = comparison_row(c, i);
        for (int side = 0; side < N_SIDES; side++)
            row->cost[side] = ledger_mean(ledger, ledger_row(ledger, i), side);
        row->net_change = row->change = (row->cost[SIDE_NEW] - row->cost[SIDE_BASE]) / base_total;
    }
}

static struct finding examine(const struct ledger *ledger, size_t row, double chance)
{
    struct difference d = ledger_test(ledger, ledger_row(ledger, row));
    double base_total = ledger_mean(ledger, ledger->totals, SIDE_BASE);
    double share = (d.means[SIDE_BASE] + d.means[SIDE_NEW]) /
                   (base_total + ledger_mean(ledger, ledger->totals, SIDE_NEW));
    return (struct finding){(d.means[SIDE_NEW] - d.means[SIDE_BASE]) / base_total,
                            d.chance < chance * share};
}

static bool exceeds(struct finding finding, double gate)
{
    return finding.is_significant && finding.change > gate;
}

/* Gives whether the yardsticks leave its gate in doubt. */
static bool judge_row(const struct ledger *ledger, const GPtrArray *levelled, size_t index,
                      struct comparison *c)
{
    struct comparison_row *row = comparison_row(c, index);
    double chance = levelled->len ? FUNCTIONS_CHANCE / 2 : FUNCTIONS_CHANCE;
    struct finding direct = examine(ledger, index, chance);
    struct finding least = direct;
    bool may_exceed = false;
    for (guint i = 0; !direct.is_significant && i < levelled->len; i++) {
        struct finding finding = examine(levelled->pdata[i], index, chance);
        may_exceed |= exceeds(finding, c->gate) && (!i || direct.change > c->gate);
        bool agrees = finding.is_significant && finding.change * direct.change > 0 &&
                      (!i || least.is_significant);
        if (!i || fabs(finding.change) < fabs(least.change))
            least = finding;
        least.is_significant = agrees;
    }
    row->net_change = least.change;
    row->is_significant = least.is_significant && least.change * row->change > 0;
    row->exceeds_gate = exceeds(least, c->gate) && direct.change > c->gate && row->change > c->gate;
    c->exceeds_gate |= row->exceeds_gate;
    return may_exceed;
}

const struct comparison_row *judgement_pass(const struct ledger *ledger, struct comparison *c)
{
    struct difference total = ledger_test(ledger, ledger->totals);
    c->noise = noise_margin(&total, TOTAL_CHANCE) / total.means[SIDE_BASE];
    c->is_significant = total.chance < TOTAL_CHANCE;
    c->exceeds_gate = c->is_significant && c->change > c->gate;

    g_autoptr(GPtrArray) levelled = pace_level(ledger);
    const struct comparison_row *suspect = NULL;
    for (size_t i = 0; i < ledger->n_rows; i++)
        if (judge_row(ledger, levelled, i, c) &&
            (!suspect || comparison_row(c, i)->change > suspect->change))
            suspect = comparison_row(c, i);
    return c->exceeds_gate ? NULL : suspect;
}
