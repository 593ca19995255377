#include "ipc/match.h"

#include <fnmatch.h>
#include <string.h>

#include "engine/engine_json.h"

/* `text` is [GROUP/]NAME. */
static bool is_called(const char *group, const char *name, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    return parts[1] ? g_strcmp0(group, parts[0]) == 0 && g_strcmp0(name, parts[1]) == 0
                    : g_strcmp0(name, parts[0]) == 0;
}

static bool in_service(const Pcd__Container *container, const char *text)
{
    return is_called(engine_label(container, "com.docker.compose.project"),
                     engine_label(container, "com.docker.compose.service"), text);
}

/* NAMESPACE/NAME/CONTAINER spells a container's own name. */
static bool in_pod(const Pcd__Container *container, const char *text)
{
    return *container->pod && (is_called(container->pod_namespace, container->pod, text) ||
                               g_str_equal(container->name, text));
}

static bool is_any(G_GNUC_UNUSED const Pcd__Container *container, G_GNUC_UNUSED const char *text)
{
    return true;
}

static const struct matcher {
    Pcd__Selector__Kind kind;
    bool (*matches)(const Pcd__Container *container, const char *text);
    const char *flag;
} matchers[] = {
    {PCD__SELECTOR__KIND__LABEL, engine_has_label, "--label"},
    {PCD__SELECTOR__KIND__SERVICE, in_service, "--service"},
    {PCD__SELECTOR__KIND__POD, in_pod, "--pod"},
    {PCD__SELECTOR__KIND__ALL, is_any, "--all"},
};

static const struct matcher *matcher_of(const Pcd__Selector *selector)
{
    for (size_t i = 0; i < COUNT_OF(matchers); i++)
        if (matchers[i].kind == selector->kind)
            return &matchers[i];
    return NULL;
}

const char *match_flag(const Pcd__Selector *selector)
{
    const struct matcher *matcher = matcher_of(selector);
    return matcher ? matcher->flag : NULL;
}

bool match_selectors(Pcd__Selector *const *selectors, size_t n, const Pcd__Container *container)
{
    size_t n_labels = 0;
    size_t n_labels_matched = 0;
    for (size_t i = 0; i < n; i++) {
        const struct matcher *matcher = matcher_of(selectors[i]);
        bool matched = matcher && matcher->matches(container, selectors[i]->text);
        if (selectors[i]->kind == PCD__SELECTOR__KIND__LABEL) {
            n_labels++;
            n_labels_matched += matched;
        } else if (matched) {
            return true;
        }
    }
    return n_labels && n_labels_matched == n_labels;
}

static bool match_term(const char *term, const Pcd__Container *container)
{
    const char *colon = strchr(term, ':');
    if (!colon || !container)
        return strcmp(term, "all") == 0;
    if (g_str_has_prefix(term, "container:"))
        return fnmatch(colon + 1, container->name, 0) == 0;
    if (g_str_has_prefix(term, "label:"))
        return engine_has_label(container, colon + 1);
    return *container->pod_namespace && strcmp(container->pod_namespace, colon + 1) == 0;
}

bool match_scope(const Ipc__Scope *scope, const Pcd__Container *container)
{
    for (size_t i = 0; i < scope->n_terms; i++)
        if (match_term(scope->terms[i], container))
            return true;
    return false;
}

bool match_grant(const Ipc__Grant *grant, const Pcd__Container *container)
{
    for (size_t i = 0; i < grant->n_scopes; i++)
        if (!match_scope(grant->scopes[i], container))
            return false;
    return true;
}
