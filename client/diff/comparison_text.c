#include "diff/comparison_text.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/summary.h"
#include "terminal/table.h"
#include "terminal/wording.h"

enum {
    NAME_WIDTH = 80
};

static void add_line(GPtrArray *lines, GString *line)
{
    g_ptr_array_add(lines, text_printable(line->str));
    g_string_free(line, true);
}

static struct word word_change(double share)
{
    struct word word = {"-"};
    if (!isnan(share))
        snprintf(word.text, sizeof word.text, fabs(share) < 0.0005 ? "%.1f%%" : "%+.1f%%",
                 fabs(share) < 0.0005 ? 0 : 100 * share);
    return word;
}

static struct word word_cost(const struct comparison *c, double cost)
{
    struct word word = cost < 1e7 ? word_count((uint64_t)llround(cost)) : word_amount(cost);
    if (g_str_equal(c->unit, "seconds"))
        snprintf(word.text, sizeof word.text, "%.*f s", c->sides[SIDE_BASE].total < 10 ? 3 : 2,
                 cost);
    return word;
}

static char *name_of(const struct comparison_row *row)
{
    return g_strconcat(row->name, row->is_kernel ? "_[k]" : "", NULL);
}

const struct comparison_row *comparison_text_culprit(const struct comparison *c)
{
    g_autoptr(GPtrArray) ranked = comparison_rank(c);
    for (guint i = 0; i < ranked->len; i++) {
        const struct comparison_row *row = ranked->pdata[i];
        if (row->is_significant && row->change > 0)
            return row;
    }
    return NULL;
}

static void describe_changes(const struct comparison *c, GString *text)
{
    const struct comparison_row *culprit = comparison_text_culprit(c);
    if (c->is_significant)
        g_string_append_printf(text, "the total %s by %.1f%%", c->change > 0 ? "grew" : "fell",
                               100 * fabs(c->change));
    if (culprit) {
        g_autofree char *name = name_of(culprit);
        g_string_append_printf(text, "%s%s grew by %.1f%% of the base's total",
                               c->is_significant ? "; " : "", name, 100 * culprit->net_change);
    }
    if (c->is_significant || culprit)
        return;
    bool any_fell = false;
    for (guint i = 0; i < c->rows->len; i++)
        any_fell |= comparison_row(c, i)->is_significant;
    g_string_append_printf(text, "nothing %s beyond noise", any_fell ? "grew" : "changed");
}

char *comparison_text_verdict(const struct comparison *c)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (c->is_inconclusive) {
        g_string_printf(text, "Inconclusive: %s", comparison_warning(c, 0)->message);
        return text_printable(text->str);
    }
    if (!isnan(c->gate))
        g_string_printf(text, "%s the gate of %g%%: ", c->exceeds_gate ? "Fails" : "Passes",
                        100 * c->gate);
    else
        g_string_assign(text, "Result: ");
    describe_changes(c, text);
    return text_printable(text->str);
}

static GString *describe_side(const struct comparison *c, enum side which)
{
    const struct comparison_side *side = &c->sides[which];
    bool is_time = g_str_equal(c->unit, "seconds");
    GString *line = g_string_new(which == SIDE_BASE ? "Base:  " : "New:   ");
    g_string_append(line, side->label);
    if (side->n_runs > 1)
        g_string_append_printf(line, " and %zu more, on average", side->n_runs - 1);
    g_string_append_printf(line, ": %s %s", word_cost(c, side->measured_total).text,
                           is_time ? "of CPU" : c->unit);
    if (!isnan(side->duration_s))
        g_string_append_printf(line, " in %s",
                               word_seconds((uint64_t)(side->duration_s * NS_PER_S)).text);
    if (c->basis == BASIS_WORK)
        g_string_append_printf(line, ", for %.10g unit%s of work", side->work,
                               side->work == 1 ? "" : "s");
    return line;
}

void comparison_text_totals(const struct comparison *c, GPtrArray *lines)
{
    static const char *const bases[] = {
        [BASIS_RUN] = "for each run",
        [BASIS_SECOND] = "for each second recorded",
        [BASIS_WORK] = "for each unit of work",
    };
    add_line(lines, describe_side(c, SIDE_BASE));
    add_line(lines, describe_side(c, SIDE_NEW));
    if (isnan(c->noise))
        return;
    GString *line = g_string_new(NULL);
    g_string_printf(line, "Total: %s %s; noise is ±%.1f%%", word_change(c->change).text,
                    bases[c->basis], 100 * c->noise);
    add_line(lines, line);
}

static void add_warnings(const struct comparison *c, GPtrArray *lines)
{
    for (guint i = 0; i < c->warnings->len; i++) {
        const struct comparison_warning *warning = comparison_warning(c, i);
        if (i || !c->is_inconclusive) /* that one is the verdict */
            add_line(lines, g_string_append(g_string_new("warning: "), warning->message));
        if (*warning->hint)
            add_line(lines, g_string_append(g_string_new("hint: "), warning->hint));
    }
}

static const char *remark_on(const struct comparison_row *row)
{
    if (!row->is_significant)
        return row->has_moved ? "moved" : "";
    return row->exceeds_gate ? "FAILS" : row->change > 0 ? "grew" : "fell";
}

static void write_rows(const struct comparison *c, size_t most_rows, GString *out)
{
    g_autoptr(GPtrArray) ranked = comparison_rank(c);
    if (!ranked->len)
        return;
    OWNED(table) table = table_new("rlrrrrl", NAME_WIDTH);
    table_add_row(table,
                  (const char *[]){" change", "", "base", "share", "new", "share", "function"});
    for (guint i = 0; i < MIN(ranked->len, most_rows); i++) {
        const struct comparison_row *row = ranked->pdata[i];
        g_autofree char *name = name_of(row);
        struct word change = word_change(row->change);
        struct word costs[N_SIDES];
        struct word shares[N_SIDES];
        for (int side = 0; side < N_SIDES; side++) {
            costs[side] = word_cost(c, row->cost[side]);
            snprintf(shares[side].text, sizeof shares[side].text, "%.1f%%",
                     row->cost[side] > 0 ? 100 * row->cost[side] / c->sides[side].total : 0);
        }
        table_add_row(table, (const char *[]){change.text, remark_on(row), costs[SIDE_BASE].text,
                                              shares[SIDE_BASE].text, costs[SIDE_NEW].text,
                                              shares[SIDE_NEW].text, name});
    }
    table_write(table, g_string_append_c(out, '\n'));
    if (ranked->len > most_rows)
        g_string_append_printf(out, "and %s more; -n lists them\n",
                               word_count(ranked->len - most_rows).text);
}

void comparison_text_write(const struct comparison *c, size_t most_rows, GString *out)
{
    GPtrArray *head = g_ptr_array_new_with_free_func(g_free);
    comparison_text_totals(c, head);
    summary_write(head, out);
    write_rows(c, most_rows, out);

    GPtrArray *foot = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(foot, comparison_text_verdict(c));
    add_warnings(c, foot);
    summary_write(foot, g_string_append_c(out, '\n'));
}
