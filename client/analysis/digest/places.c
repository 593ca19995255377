#include "analysis/digest/places.h"

#include <inttypes.h>
#include <string.h>

#include "base/pair_map.h"
#include "profile/wait_reasons.h"

/* How likely a function is to be the program's own. */
enum rank {
    RANK_NONE,
    RANK_UNNAMED,
    RANK_SYSTEM,
    RANK_NATIVE,
    RANK_PACKAGE, /* of a language */
    RANK_LANGUAGE,
};

/* Each is the index of a function, plus one. */
struct place {
    uint32_t function;
    uint32_t callee;
    uint32_t caller;
};

struct places {
    const struct function_table *functions;
    struct place *by_stack;
    uint64_t *keys;
};

static bool has_prefix_among(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}

/* In a static program, only its name tells a function of the C library. */
static bool is_usual_call(const char *name)
{
    static const char *const names[] = {"accept",
                                        "accept4",
                                        "calloc",
                                        "clock_gettime",
                                        "clock_nanosleep",
                                        "connect",
                                        "epoll_pwait",
                                        "epoll_wait",
                                        "fdatasync",
                                        "free",
                                        "fsync",
                                        "malloc",
                                        "memcpy",
                                        "memset",
                                        "nanosleep",
                                        "pause",
                                        "poll",
                                        "ppoll",
                                        "pread",
                                        "pwrite",
                                        "read",
                                        "readv",
                                        "realloc",
                                        "recv",
                                        "recvfrom",
                                        "recvmsg",
                                        "select",
                                        "sem_wait",
                                        "send",
                                        "sendmsg",
                                        "sendto",
                                        "sleep",
                                        "syscall",
                                        "usleep",
                                        "wait4",
                                        "waitpid",
                                        "write",
                                        "writev",
                                        NULL};
    return g_strv_contains(names, name);
}

static enum rank rank_of(const struct function *function)
{
    static const char *const system_files[] = {"libc.",       "libc-",  "libpthread", "ld-",
                                               "libstdc++",   "libc++", "libgcc",     "libm.",
                                               "libjemalloc", "[vdso]", NULL};
    static const char *const system_names[] = {
        "_start",    "__",       "pthread_", "std::",  "core::",    "alloc::",
        "operator ", "runtime.", "runtime/", "sync.",  "internal/", "syscall.",
        "time.",     "os.",      "net.",     "bufio.", "io.",       NULL};
    static const char *const package_names[] = {"java.", "jdk.", "sun.", "[", NULL};
    if (function->kind != FUNCTION_USER || wait_reasons_own(function->module))
        return RANK_NONE;
    if (!function->is_named)
        return RANK_UNNAMED;
    const char *path = function->module->path;
    if (function_has_language(function))
        return has_prefix_among(function->name, package_names) || strstr(path, "/lib/python") ||
                       strstr(path, "/node_modules/") || g_str_has_prefix(path, "node:") ||
                       *path == '<'
                   ? RANK_PACKAGE
                   : RANK_LANGUAGE;
    return has_prefix_among(basename(path), system_files) ||
                   has_prefix_among(function->name, system_names) || is_usual_call(function->name)
               ? RANK_SYSTEM
               : RANK_NATIVE;
}

/* `ranks` is by function, plus one. An inlined one is mostly a small helper, which says less than
 * its holder. */
static struct place step_in(struct place place, uint32_t function, bool is_inlined,
                            const uint8_t *ranks)
{
    if (ranks[function] && ranks[function] >= ranks[place.function] + is_inlined)
        return (struct place){function, 0,
                              function == place.function ? place.caller : place.function};
    if (!place.callee && ranks[function] > RANK_UNNAMED)
        place.callee = function;
    return place;
}

struct places *places_new(const struct profile *profile, const struct function_table *functions)
{
    g_autofree uint8_t *ranks = g_new0(uint8_t, function_table_size(functions) + 1);
    for (size_t i = 0; i < function_table_size(functions); i++)
        ranks[i + 1] = rank_of(function_table_get(functions, i));
    struct places places = {functions, g_new0(struct place, profile->stacks->len),
                            g_new0(uint64_t, profile->stacks->len)};
    OWNED_PAIR_MAP numbers = {0};
    for (guint i = 1; i < profile->stacks->len; i++) {
        size_t count;
        const uint32_t *indexes =
            function_table_at(functions, profile_stack(profile, i)->location, &count);
        struct place place = places.by_stack[profile_stack(profile, i)->parent];
        for (size_t j = count; j-- > 0;)
            place = step_in(place, indexes[j] + 1, j + 1 < count, ranks);
        places.by_stack[i] = place;
        uint64_t pair = (uint64_t)place.function << 32 | place.callee;
        if (place.function && !pair_map_get(&numbers, pair, place.caller))
            pair_map_put(&numbers, pair, place.caller, (uint32_t)numbers.count + 1);
        places.keys[i] = pair_map_get(&numbers, pair, place.caller);
    }
    return g_memdup2(&places, sizeof places);
}

void places_free(struct places *places)
{
    if (!places)
        return;
    g_free(places->by_stack);
    g_free(places->keys);
    g_free(places);
}

uint64_t places_key(const struct places *places, uint32_t stack)
{
    return places->keys[stack];
}

static const char *name_of(const struct places *places, uint32_t number)
{
    return number ? function_table_get(places->functions, number - 1)->name : "";
}

struct place_words places_describe(const struct places *places, uint32_t stack)
{
    struct place place = places->by_stack[stack];
    return (struct place_words){
        g_strconcat(place.function ? name_of(places, place.function) : "[no stack]",
                    place.callee ? " → " : "", name_of(places, place.callee), NULL),
        name_of(places, place.caller)};
}

json_t *places_facts(const struct places *places, uint32_t stack, json_t *more)
{
    struct place place = places->by_stack[stack];
    json_t *facts =
        json_pack("{so so so}", "function", json_text_or_null(name_of(places, place.function)),
                  "callee", json_text_or_null(name_of(places, place.callee)), "caller",
                  json_text_or_null(name_of(places, place.caller)));
    if (more)
        json_object_update_new(facts, more);
    return facts;
}

char *places_lock_name(const struct profile *profile, const struct profile_detail *detail)
{
    const struct profile_location *symbol =
        detail->symbol ? profile_location(profile, detail->symbol - 1) : NULL;
    if (symbol && symbol->n_lines)
        return g_strdup(profile_line(profile, symbol->first_line)->function);
    return detail->address ? g_strdup_printf("0x%" PRIx64, detail->address) : NULL;
}
