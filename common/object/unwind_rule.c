#include "object/unwind_rule.h"

struct unwind_rule *unwind_rule_new(unsigned base, uint64_t offset)
{
    struct unwind_rule *rule = g_new0(struct unwind_rule, 1);
    rule->cfa = (struct unwind_recipe){.kind = RECIPE_REGISTER, .from = base, .offset = offset};
    return rule;
}

void unwind_rule_free(struct unwind_rule *rule)
{
    if (!rule)
        return;
    g_free(rule->cfa.ops);
    for (size_t i = 0; i < rule->n_saved; i++)
        g_free(rule->saved[i].ops);
    g_free(rule->saved);
    g_free(rule);
}

void unwind_rule_add(struct unwind_rule *rule, struct unwind_recipe recipe)
{
    rule->saved = g_renew(struct unwind_recipe, rule->saved, rule->n_saved + 1);
    rule->saved[rule->n_saved++] = recipe;
}

void unwind_rule_add_slot(struct unwind_rule *rule, unsigned number, int64_t offset)
{
    unwind_rule_add(rule, (struct unwind_recipe){
                              .kind = RECIPE_AT_CFA, .into = number, .offset = (uint64_t)offset});
}

const struct unwind_recipe *unwind_rule_recipe(const struct unwind_rule *rule, unsigned number)
{
    for (size_t i = 0; i < rule->n_saved; i++)
        if (rule->saved[i].into == number)
            return &rule->saved[i];
    return NULL;
}

bool unwind_rule_has_frame_record(const struct unwind_rule *rule,
                                  const struct architecture *architecture)
{
    const struct unwind_recipe *fp = unwind_rule_recipe(rule, REGISTER_FP);
    return !architecture->has_link_register && fp && fp->kind == RECIPE_AT_CFA &&
           fp->offset == -2 * (uint64_t)architecture->word_bytes;
}
