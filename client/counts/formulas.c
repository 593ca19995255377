#include "counts/formulas.h"

#include <math.h>

#include "base/clock.h"

/* Counters of one group start and stop a few cycles apart, and some count a little too much. */
#define TOLERANCE 0.05

/* The counters of one formula on one kind of core. */
struct inputs {
    const struct sheet *sheet;
    const Pcd__Counter *first;
};

static bool belongs(const Pcd__Counter *counter, const Pcd__Counter *first)
{
    return g_str_equal(counter->formula, first->formula) &&
           g_str_equal(counter->core, first->core) && counter->width == first->width;
}

static const struct figure *find(struct inputs in, const char *role)
{
    for (size_t i = 0; i < in.sheet->n_counters; i++) {
        const Pcd__Counter *counter = counts_counter(in.sheet->counts, i);
        if (belongs(counter, in.first) && g_str_equal(counter->role, role))
            return &in.sheet->total[i];
    }
    return NULL;
}

/* 0 for a role that this core's recipe does not have. */
static double value(struct inputs in, const char *role)
{
    return find(in, role) ? figure_value(find(in, role)) : 0;
}

/* An array of struct inputs. */
static GArray *inputs_of(const struct sheet *sheet, const char *formula)
{
    GArray *all = g_array_new(false, false, sizeof(struct inputs));
    for (size_t i = 0; i < sheet->n_counters; i++) {
        struct inputs in = {sheet, counts_counter(sheet->counts, i)};
        bool is_new = g_str_equal(in.first->formula, formula);
        for (guint j = 0; j < all->len; j++)
            is_new &= !belongs(in.first, g_array_index(all, struct inputs, j).first);
        if (is_new)
            g_array_append_val(all, in);
    }
    return all;
}

static struct topdown shares_of(struct inputs in)
{
    struct topdown t = {in.first->core,
                        value(in, "frontend"),
                        value(in, "backend"),
                        value(in, "bad_speculation"),
                        value(in, "retiring"),
                        NAN,
                        false};
    bool has_all_four = find(in, "bad_speculation");
    double slots = has_all_four        ? t.frontend + t.backend + t.bad_speculation + t.retiring
                   : find(in, "slots") ? value(in, "slots")
                                       : in.first->width * value(in, "cycles");
    if (!(slots > 0))
        slots = NAN;
    if (find(in, "issued"))
        t.bad_speculation = value(in, "issued") - t.retiring + value(in, "recovery");
    if (find(in, "operations_issued")) {
        double used = slots - t.frontend - t.backend;
        t.retiring = used * value(in, "operations_retired") / value(in, "operations_issued");
        t.bad_speculation = used - t.retiring;
    }
    double rest = slots - t.frontend - t.backend - t.bad_speculation - t.retiring;
    if (!find(in, "backend"))
        t.backend = rest;
    else if (find(in, "issued"))
        t.other_thread = rest;

    double *shares[] = {&t.frontend, &t.backend, &t.bad_speculation, &t.retiring, &t.other_thread};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        *shares[i] /= slots;
        t.is_implausible |= *shares[i] < -TOLERANCE || *shares[i] > 1 + TOLERANCE;
    }
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        *shares[i] = t.is_implausible ? NAN : CLAMP(*shares[i], 0, 1);
    return t;
}

GArray *formulas_topdown(const struct sheet *sheet)
{
    g_autoptr(GArray) all = inputs_of(sheet, "topdown");
    GArray *results = g_array_new(false, false, sizeof(struct topdown));
    for (guint i = 0; i < all->len; i++) {
        struct topdown result = shares_of(g_array_index(all, struct inputs, i));
        g_array_append_val(results, result);
    }
    return results;
}

static struct flops rates_of(struct inputs in)
{
    double flops = value(in, "flops") + value(in, "scalar_flops") +
                   value(in, "scalable_flops") * in.first->width;
    double scalars = value(in, "scalar_flops") + value(in, "scalar_operations");
    double vectors = value(in, "vector_operations");
    for (unsigned lanes = 2; lanes <= 16; lanes *= 2) {
        g_autofree char *role = g_strdup_printf("vectors_of_%u", lanes);
        flops += lanes * value(in, role);
        vectors += value(in, role);
    }
    return (struct flops){in.first->core, flops / clock_seconds(MAX(in.sheet->duration_ns, 1)),
                          scalars + vectors > 0 ? vectors / (scalars + vectors) : NAN};
}

GArray *formulas_flops(const struct sheet *sheet)
{
    g_autoptr(GArray) all = inputs_of(sheet, "flops");
    GArray *results = g_array_new(false, false, sizeof(struct flops));
    for (guint i = 0; i < all->len; i++) {
        struct flops result = rates_of(g_array_index(all, struct inputs, i));
        g_array_append_val(results, result);
    }
    return results;
}
