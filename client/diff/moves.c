#include "diff/moves.h"

#include <math.h>

#include "base/pair_map.h"
#include "diff/matching.h"

enum {
    BOTH_SIDES = 1 << SIDE_BASE | 1 << SIDE_NEW,
    /* With fewer samples, a call may be missing from one side by chance. */
    LEAST_SAMPLES = 10,
};

#define LEAST_TRADE 0.005 /* of the total */

/* A row's own cost beneath its anchor, which is the nearest caller that both sides have. */
struct piece {
    uint32_t anchor; /* a row, or n_rows for none */
    uint32_t row;
    unsigned sides;
    double weight;
    double *costs; /* in each run */
};

/* What has changed at one anchor. */
struct trade {
    double gain[2]; /* as cost, and as a share of the total */
    double loss[2];
    double greatest_gain;
    uint32_t heir;
    bool has_strays;
};

struct moves {
    struct ledger *ledger;
    uint8_t *row_sides;
    GArray *pieces;
    struct pair_map numbers; /* (anchor, row) to a piece plus one */
};

static struct piece *piece_at(struct moves *m, uint32_t anchor, uint32_t row)
{
    uint32_t number = pair_map_get(&m->numbers, anchor, row);
    if (!number) {
        struct piece piece = {anchor, row, .costs = g_new0(double, m->ledger->width)};
        number = g_array_append_val(m->pieces, piece)->len;
        pair_map_put(&m->numbers, anchor, row, number);
    }
    return &g_array_index(m->pieces, struct piece, number - 1);
}

static void gather_pieces(struct moves *m, const struct matched_run *run, size_t index)
{
    const GArray *tree = run->analysis->tree;
    g_autofree uint32_t *anchors = g_new(uint32_t, tree->len); /* for each node's callees */
    anchors[0] = (uint32_t)m->ledger->n_rows;
    for (guint i = 1; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        uint32_t row = run->rows[node->function];
        uint32_t anchor = anchors[node->parent];
        anchors[i] = row != NO_ROW && m->row_sides[row] == BOTH_SIDES ? row : anchor;
        if (row == NO_ROW || row == anchor)
            continue;
        struct piece *piece = piece_at(m, anchor, row);
        piece->sides |= 1U << ledger_side_of(m->ledger, index);
        piece->weight += node->self;
        piece->costs[index] += node->self * run->scale;
    }
}

/* A cut stack has no caller, so there a known function is no stray. */
static bool is_stray(const struct moves *m, const struct piece *piece)
{
    return m->row_sides[piece->row] != BOTH_SIDES
               ? piece->weight > 0
               : piece->sides != BOTH_SIDES && piece->weight >= LEAST_SAMPLES &&
                     piece->anchor < m->ledger->n_rows;
}

static void enter(const struct ledger *ledger, struct trade *trade, uint32_t row,
                  const double *costs)
{
    double base = ledger_mean(ledger, costs, SIDE_BASE);
    double new = ledger_mean(ledger, costs, SIDE_NEW);
    double base_total = ledger_mean(ledger, ledger->totals, SIDE_BASE);
    double changes[] = {(new - base) / base_total,
                        new / ledger_mean(ledger, ledger->totals, SIDE_NEW) - base / base_total};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        *(changes[i] > 0 ? &trade->gain[i] : &trade->loss[i]) += fabs(changes[i]);
    if (fmax(changes[0], changes[1]) > trade->greatest_gain) {
        trade->greatest_gain = fmax(changes[0], changes[1]);
        trade->heir = row;
    }
}

/* Either measure will do: the machine's pace blurs the one, and a change elsewhere the other. */
static bool cancels(const struct trade *trade)
{
    bool does = false;
    for (size_t i = 0; trade->has_strays && i < COUNT_OF(trade->gain); i++)
        does |= fmin(trade->gain[i], trade->loss[i]) >=
                fmax(LEAST_TRADE, fmax(trade->gain[i], trade->loss[i]) / 2);
    return does;
}

static void transfer(struct ledger *ledger, const double *costs, uint32_t from, uint32_t to,
                     GArray *rows)
{
    if (from == to ||
        ledger_mean(ledger, costs, SIDE_BASE) + ledger_mean(ledger, costs, SIDE_NEW) <= 0)
        return;
    for (size_t run = 0; run < ledger->width; run++) {
        double cost = fmin(costs[run], ledger_row(ledger, from)[run]);
        ledger_row(ledger, to)[run] += cost;
        ledger_row(ledger, from)[run] -= cost;
    }
    g_array_index(rows, struct comparison_row, from).has_moved = true;
    g_array_index(rows, struct comparison_row, to).has_moved = true;
}

void moves_settle(const struct matched_run *runs, struct ledger *ledger, GArray *rows)
{
    g_autofree uint8_t *row_sides = g_new0(uint8_t, ledger->n_rows);
    for (size_t run = 0; run < ledger->width; run++)
        for (size_t i = 0; i < function_table_size(runs[run].analysis->functions); i++)
            if (runs[run].rows[i] != NO_ROW)
                row_sides[runs[run].rows[i]] |= 1U << ledger_side_of(ledger, run);
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));
    struct moves m = {.ledger = ledger, .row_sides = row_sides, .pieces = pieces};
    for (size_t run = 0; run < ledger->width; run++)
        gather_pieces(&m, &runs[run], run);
    pair_map_clear(&m.numbers);

    g_autofree struct trade *trades = g_new0(struct trade, ledger->n_rows + 1);
    for (guint i = 0; i < pieces->len; i++) {
        const struct piece *piece = &g_array_index(pieces, struct piece, i);
        if (is_stray(&m, piece)) {
            trades[piece->anchor].has_strays = true;
            enter(ledger, &trades[piece->anchor], piece->row, piece->costs);
        }
    }
    for (uint32_t row = 0; row < ledger->n_rows; row++)
        if (trades[row].has_strays)
            enter(ledger, &trades[row], row, ledger_row(ledger, row));

    for (guint i = 0; i < pieces->len; i++) {
        const struct piece *piece = &g_array_index(pieces, struct piece, i);
        if (is_stray(&m, piece) && cancels(&trades[piece->anchor]))
            transfer(ledger, piece->costs, piece->row, trades[piece->anchor].heir, rows);
        g_free(piece->costs);
    }
    for (uint32_t row = 0; row < ledger->n_rows; row++)
        if (cancels(&trades[row]))
            transfer(ledger, ledger_row(ledger, row), row, trades[row].heir, rows);
}
