#include "annotate/function_costs.h"

#include "base/pair_map.h"
#include "base/sorted.h"

/* One of the profile's stacks, in the tree that they form. */
struct node {
    double own;
    double below; /* its own weight included */
    uint32_t first_child;
    uint32_t next_sibling;
};

struct tally {
    const struct profile *profile;
    const struct function_table *table;
    uint32_t function;
    struct function_costs *costs;
    struct node *nodes;
    GPtrArray *callees;
    /* Each gives a place in an array, from 1: */
    struct pair_map line_numbers;   /* by file and line */
    struct pair_map place_numbers;  /* by location */
    struct pair_map callee_numbers; /* by line, and function with whether it is inlined */
};

static void free_line(void *element)
{
    struct line_cost *line = element;
    g_ptr_array_unref(line->callees);
    g_free(line);
}

static struct node *build_tree(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct node *nodes = g_new0(struct node, profile->stacks->len);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        nodes[sample->stack].own += weights_apply(analysis->weights, sample);
    }
    /* A stack always comes after its parent. */
    for (uint32_t i = profile->stacks->len - 1; i > 0; i--) {
        struct node *parent = &nodes[profile_stack(profile, i)->parent];
        nodes[i].below += nodes[i].own;
        if (nodes[i].below <= 0)
            continue;
        parent->below += nodes[i].below;
        nodes[i].next_sibling = parent->first_child;
        parent->first_child = i;
    }
    return nodes;
}

static struct line_cost *line_at(struct tally *t, uint32_t index, size_t frame)
{
    const struct profile_location *location = profile_location(t->profile, index);
    struct profile_line at = {.file = ""};
    if (location->n_lines && profile_line(t->profile, location->first_line + frame)->line)
        at = *profile_line(t->profile, location->first_line + frame);
    uint32_t number = pair_map_get(&t->line_numbers, (uintptr_t)at.file, at.line);
    if (!number) {
        struct line_cost line = {at.file, at.line, at.start_line,
                                 .callees = g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(t->costs->lines, g_memdup2(&line, sizeof line));
        number = t->costs->lines->len;
        pair_map_put(&t->line_numbers, (uintptr_t)at.file, at.line, number);
    }
    return t->costs->lines->pdata[number - 1];
}

static struct place_cost *place_at(struct tally *t, uint32_t location, struct line_cost *line,
                                   uint32_t holder)
{
    uint32_t number = pair_map_get(&t->place_numbers, location, 0);
    if (!number) {
        struct place_cost place = {location, line, .holder = function_table_get(t->table, holder)};
        g_ptr_array_add(t->costs->places, g_memdup2(&place, sizeof place));
        number = t->costs->places->len;
        pair_map_put(&t->place_numbers, location, 0, number);
    }
    return t->costs->places->pdata[number - 1];
}

static struct cost *callee_of(struct tally *t, struct line_cost *line, uint32_t function,
                              bool is_inlined)
{
    uint32_t number = pair_map_get(&t->callee_numbers, (uintptr_t)line, 2 * function + is_inlined);
    if (!number) {
        struct callee_cost *callee = g_new0(struct callee_cost, 1);
        callee->function = function_table_get(t->table, function);
        callee->is_inlined = is_inlined;
        g_ptr_array_add(line->callees, callee);
        g_ptr_array_add(t->callees, callee);
        number = t->callees->len;
        pair_map_put(&t->callee_numbers, (uintptr_t)line, 2 * function + is_inlined, number);
    }
    return &((struct callee_cost *)t->callees->pdata[number - 1])->cost;
}

/* Only the outermost time that something is in a stack adds to its total. */
static void pass(struct cost *cost, const struct node *node, bool is_entering)
{
    if (!is_entering)
        cost->n_open--;
    else if (!cost->n_open++)
        cost->total += node->below;
}

static void add_own(struct cost *cost, const struct node *node, size_t frame)
{
    *(frame ? &cost->inlined : &cost->self) += node->own;
}

static void visit_frames(struct tally *t, uint32_t stack, bool is_entering)
{
    const struct node *node = &t->nodes[stack];
    uint32_t location = profile_stack(t->profile, stack)->location;
    size_t n_frames;
    const uint32_t *functions = function_table_at(t->table, location, &n_frames);
    bool is_innermost = true; /* a function can be inlined into itself */
    for (size_t i = 0; i < n_frames; i++) {
        if (functions[i] != t->function)
            continue;
        struct line_cost *line = line_at(t, location, i);
        struct place_cost *place = place_at(t, location, line, functions[n_frames - 1]);
        struct cost *all[] = {&t->costs->cost, &line->cost, &place->cost};
        for (size_t j = 0; j < COUNT_OF(all); j++) {
            pass(all[j], node, is_entering);
            if (is_entering && is_innermost)
                add_own(all[j], node, i);
        }
        if (i)
            pass(callee_of(t, line, functions[i - 1], true), node, is_entering);
        place->was_running |= node->own > 0;
        is_innermost = false;
    }
}

/* Counts this stack's last frame as a callee, if it was called by the function's own code. */
static void visit_call(struct tally *t, uint32_t stack, bool is_entering)
{
    const struct profile_stack *entry = profile_stack(t->profile, stack);
    uint32_t from = profile_stack(t->profile, entry->parent)->location;
    uint32_t number = entry->parent ? pair_map_get(&t->place_numbers, from, 0) : 0;
    if (!number)
        return;
    struct place_cost *place = t->costs->places->pdata[number - 1];
    size_t n_frames;
    const uint32_t *functions = function_table_at(t->table, entry->location, &n_frames);
    uint32_t callee = functions[n_frames - 1];
    if (t->nodes[stack].below > place->callee_weight) {
        place->callee = function_table_get(t->table, callee);
        place->callee_weight = t->nodes[stack].below;
    }
    if (function_table_at(t->table, from, &n_frames)[0] == t->function)
        pass(callee_of(t, place->line, callee, false), &t->nodes[stack], is_entering);
}

static void visit(struct tally *t, uint32_t stack, bool is_entering)
{
    visit_call(t, stack, is_entering);
    visit_frames(t, stack, is_entering);
}

static void walk(struct tally *t)
{
    for (uint32_t at = t->nodes[0].first_child; at;) {
        visit(t, at, true);
        uint32_t next = t->nodes[at].first_child;
        for (; !next && at; at = profile_stack(t->profile, at)->parent) {
            visit(t, at, false);
            next = t->nodes[at].next_sibling;
        }
        at = next;
    }
}

static int dearest_line_first(const void *left, const void *right)
{
    const struct line_cost *a = *(const struct line_cost *const *)left;
    const struct line_cost *b = *(const struct line_cost *const *)right;
    int order = COMPARE(b->cost.total, a->cost.total);
    order = order ? order : g_strcmp0(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

static int dearest_callee_first(const void *left, const void *right)
{
    return COMPARE((*(const struct callee_cost *const *)right)->cost.total,
                   (*(const struct callee_cost *const *)left)->cost.total);
}

struct function_costs *function_costs_new(const struct analysis *analysis, uint32_t function)
{
    struct function_costs *costs = g_new0(struct function_costs, 1);
    costs->function = function_table_get(analysis->functions, function);
    costs->lines = g_ptr_array_new_with_free_func(free_line);
    costs->places = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct node *nodes = build_tree(analysis);
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    struct tally t = {analysis->profile, analysis->functions, function, costs, nodes,
                      .callees = callees};
    walk(&t);
    pair_map_clear(&t.line_numbers);
    pair_map_clear(&t.place_numbers);
    pair_map_clear(&t.callee_numbers);
    g_ptr_array_sort(costs->lines, dearest_line_first);
    for (guint i = 0; i < costs->lines->len; i++)
        g_ptr_array_sort(((struct line_cost *)costs->lines->pdata[i])->callees,
                         dearest_callee_first);
    return costs;
}

void function_costs_free(struct function_costs *costs)
{
    if (!costs)
        return;
    g_ptr_array_unref(costs->places);
    g_ptr_array_unref(costs->lines);
    g_free(costs);
}
