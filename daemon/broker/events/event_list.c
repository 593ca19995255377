#include "broker/events/event_list.h"

#include <string.h>

#include "broker/events/tracepoint.h"

struct parser {
    const char *text;
    bool may_trace;
    size_t most;
    GArray *events;
    struct error *err;
};

static void clear_event(void *event)
{
    g_free(((struct listed_event *)event)->name);
}

static bool malformed(const struct parser *p)
{
    return error_set(p->err, ERROR_USAGE, 0, "write it as in {cycles,instructions}:u,page-faults",
                     "the list of events \"%.200s\" is malformed", p->text);
}

/* Takes the text up to the next comma that is in no group and between no PMU's slashes. */
static char *take_item(const char **at)
{
    const char *start = *at;
    bool in_group = false;
    bool in_terms = false;
    for (; **at && (**at != ',' || in_group || in_terms); ++*at) {
        in_terms ^= **at == '/';
        in_group = **at == '{' || (in_group && **at != '}');
    }
    return g_strstrip(g_strndup(start, (size_t)(*at - start)));
}

static bool add_event(struct parser *p, const char *name, bool joins_group)
{
    if (p->events->len == p->most)
        return error_set(p->err, ERROR_USAGE, 0, "take them in several runs",
                         "that is more than %zu events", p->most);
    struct listed_event event = {.joins_group = joins_group};
    if (!event_spec_parse(name, p->may_trace, &event.spec, p->err))
        return false;
    event.name = g_utf8_make_valid(*event.spec.label ? event.spec.label : name, -1);
    g_array_append_val(p->events, event);
    return true;
}

static bool add_member(struct parser *p, const char *text, const char *modifiers, bool joins_group)
{
    if (!*text || strpbrk(text, "{}"))
        return malformed(p);
    g_autoptr(GPtrArray) names = p->may_trace && strpbrk(text, "*?") && strchr(text, ':')
                                     ? tracepoint_list(text)
                                     : g_ptr_array_new_with_free_func(g_free);
    if (!names->len)
        g_ptr_array_add(names, g_strdup(text));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = event_spec_modified(names->pdata[i], modifiers);
        if (!add_event(p, name, joins_group))
            return false;
    }
    return true;
}

static bool add_item(struct parser *p, const char *item)
{
    if (*item != '{')
        return add_member(p, item, "", false);
    const char *end = strchr(item, '}');
    if (!end || (end[1] && (end[1] != ':' || !end[2])))
        return malformed(p);
    g_autofree char *members = g_strndup(item + 1, (size_t)(end - item - 1));
    for (const char *at = members;; at++) {
        bool is_first = at == members;
        g_autofree char *member = take_item(&at);
        if (!add_member(p, member, end[1] ? end + 2 : "", !is_first))
            return false;
        if (!*at)
            return true;
    }
}

GArray *event_list_parse(const char *text, bool may_trace, size_t most, struct error *err)
{
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct listed_event));
    g_array_set_clear_func(events, clear_event);
    struct parser p = {text, may_trace, most, events, err};
    for (const char *at = text;; at++) {
        g_autofree char *item = take_item(&at);
        if (!add_item(&p, item))
            return NULL;
        if (!*at)
            return MOVE(events);
    }
}
