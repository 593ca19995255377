#include "broker/counting/wanted.h"

#include "broker/counting/recipes.h"
#include "broker/events/event_list.h"

#define SOFTWARE_EVENTS "task-clock,context-switches,cpu-migrations,page-faults"
/* In pairs, so that each ratio is of one and the same time even when they take turns. */
#define HARDWARE_EVENTS "{cycles,instructions},{branches,branch-misses}"

static const struct {
    const char *formula;
    const char *what;
} dishes[] = {
    [DISH_TOPDOWN] = {"topdown", "top-down"},
    [DISH_FLOPS] = {"flops", "floating-point"},
};

static void clear_wanted(void *wanted)
{
    g_free(((struct wanted *)wanted)->name);
}

static bool add_recipe(GArray *list, enum dish dish, const struct processor *processor,
                       const char *core)
{
    struct recipe recipe = recipes_find(dish, processor, core);
    for (const struct ingredient *each = recipe.ingredients; each && each->role; each++) {
        struct wanted wanted = {
            .name = g_strdup_printf("%s/%s/", core, each->terms),
            .joins_group = each != recipe.ingredients && !each->stands_alone,
            .role = each->role,
            .formula = dishes[dish].formula,
            .core = processor->cores->len > 1 ? core : "",
            .width = recipe.width,
        };
        wanted.spec.is_absent =
            !pmu_parse(processor->devices, core, each->terms, &wanted.spec, &(struct error){0});
        g_array_append_val(list, wanted);
    }
    return recipe.ingredients;
}

static bool add_dish(GArray *list, enum dish dish, const struct processor *processor,
                     GPtrArray *warnings)
{
    g_autofree char *code = g_strconcat("no_", dishes[dish].formula, NULL);
    if (!processor->cores->len)
        g_ptr_array_add(
            warnings,
            wire_warning_new(code,
                             "software events and tracepoints still count, and `pcctl snapshot` "
                             "and `pcctl profile` need no counters",
                             "%s figures need hardware counters, and this machine has none, like "
                             "most virtual machines",
                             dishes[dish].what));
    bool has_any = false;
    for (guint i = 0; i < processor->cores->len; i++) {
        const char *core = g_array_index(processor->cores, struct core_pmu, i).name;
        if (add_recipe(list, dish, processor, core))
            has_any = true;
        else
            g_ptr_array_add(
                warnings, wire_warning_new(code,
                                           "-e cycles,instructions,stalled-cycles-frontend,"
                                           "stalled-cycles-backend,cache-misses may come close",
                                           "pcd knows no %s events of this processor's %s counters",
                                           dishes[dish].what, core));
    }
    return has_any;
}

GArray *wanted_list(const Pcd__Counting *counting, bool may_trace,
                    const struct processor *processor, size_t most, GPtrArray *warnings,
                    struct error *err)
{
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct wanted));
    g_array_set_clear_func(list, clear_wanted);
    bool has_recipes = counting->topdown && add_dish(list, DISH_TOPDOWN, processor, warnings);
    has_recipes |= counting->flops && add_dish(list, DISH_FLOPS, processor, warnings);

    const char *text = *counting->events ? counting->events
                       : has_recipes     ? "task-clock"
                                         : SOFTWARE_EVENTS "," HARDWARE_EVENTS;
    g_autoptr(GArray) named = event_list_parse(text, may_trace, most, err);
    for (guint i = 0; named && i < named->len; i++) {
        struct listed_event *event = &g_array_index(named, struct listed_event, i);
        struct wanted wanted = {MOVE(event->name), event->spec, event->joins_group, "", "", "", 0};
        g_array_insert_val(list, i, wanted);
    }
    return named ? MOVE(list) : NULL;
}
