#include "web/page/comparison_page.h"

#include "diff/comparison_json.h"
#include "diff/comparison_text.h"
#include "diff/matching.h"

static enum page_outcome outcome_of(const struct comparison *c)
{
    if (c->is_inconclusive)
        return PAGE_OUTCOME_INCONCLUSIVE;
    if (c->is_significant && c->change < 0 && !c->exceeds_gate)
        return PAGE_OUTCOME_BETTER;
    if (c->is_significant || comparison_text_culprit(c))
        return PAGE_OUTCOME_WORSE;
    for (guint i = 0; i < c->rows->len; i++)
        if (comparison_row(c, i)->is_significant)
            return PAGE_OUTCOME_BETTER;
    return PAGE_OUTCOME_SAME;
}

static struct page_side side_of(const struct comparison_side *side, const struct analysis *drawn,
                                const uint32_t *rows)
{
    return (struct page_side){drawn, side->label, drawn->total > 0 ? side->total / drawn->total : 0,
                              rows};
}

/* Folded stacks may all begin with their process, which looks like any other frame. */
static const struct call_node *folded_process(const struct analysis *analysis)
{
    if (analysis->profile->origin != PROFILE_FOLDED || analysis->tree->len < 2)
        return NULL;
    const struct call_node *first = call_tree_node(analysis->tree, 1);
    return first->total >= call_tree_node(analysis->tree, 0)->total ? first : NULL;
}

/* Or nothing beneath a program that was renamed would be compared. */
static void join_processes(const struct analysis *const drawn[N_SIDES], uint32_t *base_rows,
                           const uint32_t *new_rows)
{
    const struct call_node *base = folded_process(drawn[SIDE_BASE]);
    const struct call_node *new = folded_process(drawn[SIDE_NEW]);
    if (!base || !new || base->self >= base->total)
        return;
    for (size_t i = 0; i < function_table_size(drawn[SIDE_NEW]->functions); i++)
        if (new_rows[i] == base_rows[base->function])
            return;
    for (size_t i = 0; i < function_table_size(drawn[SIDE_BASE]->functions); i++)
        if (base_rows[i] == new_rows[new->function])
            return;
    base_rows[base->function] = new_rows[new->function];
}

void comparison_page_write(const struct comparison *c, const struct analysis *const drawn[N_SIDES],
                           comparison_page_fn *write, GString *out)
{
    g_autofree uint32_t *base_rows = matching_rows(c->matching, drawn[SIDE_BASE]);
    g_autofree uint32_t *new_rows = matching_rows(c->matching, drawn[SIDE_NEW]);
    join_processes(drawn, base_rows, new_rows);
    g_autofree bool *is_significant = g_new(bool, c->rows->len);
    for (guint i = 0; i < c->rows->len; i++)
        is_significant[i] = comparison_row(c, i)->is_significant;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(lines, comparison_text_verdict(c));
    comparison_text_totals(c, lines);
    json_auto_t *warnings = comparison_json_warnings(c);
    write(
        &(struct page_comparison){
            .base = side_of(&c->sides[SIDE_BASE], drawn[SIDE_BASE], base_rows),
            .new = side_of(&c->sides[SIDE_NEW], drawn[SIDE_NEW], new_rows),
            .unit = c->unit,
            .is_significant = is_significant,
            .n_rows = c->rows->len,
            .outcome = outcome_of(c),
            .lines = lines,
            .warnings = warnings,
        },
        out);
}
