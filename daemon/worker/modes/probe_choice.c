#include "worker/modes/probe_choice.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_CANDIDATES = 6
};

static const struct allocator_function {
    const char *name;
    enum live_role role;
} allocator_functions[] = {
    {"malloc", LIVE_ROLE_MALLOC},
    {"calloc", LIVE_ROLE_CALLOC},
    {"realloc", LIVE_ROLE_REALLOC},
    {"free", LIVE_ROLE_FREE},
    {"aligned_alloc", LIVE_ROLE_MEMALIGN},
    {"memalign", LIVE_ROLE_MEMALIGN},
    {"posix_memalign", LIVE_ROLE_POSIX_MEMALIGN},
    {"mallocx", LIVE_ROLE_MALLOC},
    {"rallocx", LIVE_ROLE_REALLOC},
    {"dallocx", LIVE_ROLE_FREE},
    {"sdallocx", LIVE_ROLE_FREE},
};

static const char *const allocator_prefixes[] = {"", "je_", "_rjem_"};

/* The finds in one file. */
struct file {
    char *path;
    Ipc__NameReply *reply;
};

struct probe_choice {
    struct desk *desk;
    char *module;      /* the part of the request before the colon, or NULL */
    GPtrArray *sought; /* names */
    GPtrArray *files;
    GHashTable *by_module; /* NULL for one that was not searched */
    /* In the mode `latency`, once it is settled: */
    const struct file *chosen_file;
    const Ipc__Find *chosen;
};

static void free_file(void *element)
{
    struct file *file = element;
    g_free(file->path);
    message_free(file->reply);
    g_free(file);
}

/* "libc.so.6:write", "server+0x1a40" or "shop::Cart::total". */
static void parse_function(struct probe_choice *choice, const char *text)
{
    const char *colon = strchr(text, ':');
    const char *end = colon && colon[1] != ':' ? colon : g_strrstr(text, "+0x");
    choice->module = end ? g_strndup(text, (size_t)(end - text)) : NULL;
    g_ptr_array_add(choice->sought, g_strdup(end ? end + 1 : text));
}

struct probe_choice *probe_choice_new(struct desk *desk)
{
    struct probe_choice *choice = g_new0(struct probe_choice, 1);
    choice->desk = desk;
    choice->sought = g_ptr_array_new_with_free_func(g_free);
    choice->files = g_ptr_array_new_with_free_func(free_file);
    choice->by_module = g_hash_table_new(NULL, NULL);
    if (desk->mode->kind == MODE_LATENCY)
        parse_function(choice, desk->start->function);
    for (size_t i = 0; desk->mode->kind == MODE_ALLOC && i < COUNT_OF(allocator_prefixes); i++)
        for (size_t j = 0; j < COUNT_OF(allocator_functions); j++)
            g_ptr_array_add(choice->sought,
                            g_strconcat(allocator_prefixes[i], allocator_functions[j].name, NULL));
    return choice;
}

void probe_choice_free(struct probe_choice *choice)
{
    g_free(choice->module);
    g_ptr_array_unref(choice->sought);
    g_ptr_array_unref(choice->files);
    g_hash_table_unref(choice->by_module);
    g_free(choice);
}

/* "libc" stands for "/lib/libc.so.6", but not for "libcrypto.so". */
static bool is_wanted(const struct probe_choice *choice, const char *path)
{
    return !choice->module || g_str_equal(path, choice->module) ||
           (g_str_has_prefix(basename(path), choice->module) &&
            strchr(".-", basename(path)[strlen(choice->module)]));
}

void probe_choice_consider(struct probe_choice *choice, const struct module *module)
{
    void *key = GUINT_TO_POINTER(module->id);
    if (g_hash_table_contains(choice->by_module, key))
        return;
    g_hash_table_insert(choice->by_module, key, NULL);
    if (module->fd < 0 || *module->path != '/' || !is_wanted(choice, module->path) ||
        (choice->chosen && !g_str_equal(module->path, choice->chosen_file->path)))
        return;
    Ipc__NameRequest request = IPC__NAME_REQUEST__INIT;
    request.sought = (char **)choice->sought->pdata;
    request.n_sought = choice->sought->len;
    request.is_typed = choice->desk->mode->kind == MODE_LATENCY;
    struct error err;
    struct file file = {.reply = namer_link_seek(choice->desk->namer, module, &request, &err)};
    if (!file.reply) {
        desk_warn(choice->desk, "unreadable_file", "", "%s could not be searched: %s", module->path,
                  err.cause);
        return;
    }
    file.path = g_strdup(module->path);
    g_ptr_array_add(choice->files, g_memdup2(&file, sizeof file));
    g_hash_table_insert(choice->by_module, key, choice->files->pdata[choice->files->len - 1]);
}

static void add_probes(GArray *offsets, GArray *roles, const uint64_t *places, size_t count,
                       uint32_t role)
{
    for (size_t i = 0; i < count; i++) {
        bool is_there = false;
        for (guint j = 0; j < offsets->len; j++)
            is_there |= g_array_index(offsets, uint64_t, j) == places[i] &&
                        g_array_index(roles, uint32_t, j) == role;
        if (is_there)
            continue;
        g_array_append_val(offsets, places[i]);
        g_array_append_val(roles, role);
    }
}

/* ---- Allocators ---- */

static const struct allocator_function *function_of(const Ipc__Find *find)
{
    return &allocator_functions[find->sought % COUNT_OF(allocator_functions)];
}

/* One whose `malloc` or `free` cannot be probed would give wrong figures. */
static bool is_allocator(const struct file *file)
{
    bool allocates = false;
    bool frees = false;
    for (size_t i = 0; i < file->reply->n_finds; i++) {
        const Ipc__Find *find = file->reply->finds[i];
        allocates |=
            function_of(find)->role == LIVE_ROLE_MALLOC && !*find->problem && find->n_returns;
        frees |= function_of(find)->role == LIVE_ROLE_FREE && !*find->problem;
    }
    return allocates && frees;
}

static void list_allocator(const struct file *file, GArray *offsets, GArray *roles)
{
    /* The ends come first, so that no call begins that could not be seen to end. */
    for (size_t i = 0; i < 2 * file->reply->n_finds; i++) {
        const Ipc__Find *find = file->reply->finds[i % file->reply->n_finds];
        enum live_role role = function_of(find)->role;
        bool is_first_pass = i < file->reply->n_finds;
        if (*find->problem)
            continue;
        if (is_first_pass == (role == LIVE_ROLE_FREE))
            add_probes(offsets, roles, &find->entry, 1, role);
        else if (is_first_pass)
            add_probes(offsets, roles, find->returns, find->n_returns, LIVE_ROLE_EXIT);
    }
}

/* ---- One function ---- */

/* Gives false if it is there already. `path` may be NULL. */
static bool add_candidate(GPtrArray *candidates, const char *path, const char *name)
{
    g_autofree char *candidate =
        path ? g_strdup_printf("%s:%s", basename(path), name) : g_strdup(name);
    bool is_new = !g_ptr_array_find_with_equal_func(candidates, candidate, g_str_equal, NULL);
    if (is_new)
        g_ptr_array_add(candidates, MOVE(candidate));
    return is_new;
}

static bool hint_at(const GPtrArray *candidates, const char *opening, struct error *err)
{
    g_autoptr(GString) text = g_string_new(opening);
    for (guint i = 0; i < MIN(candidates->len, MAX_CANDIDATES); i++)
        g_string_append_printf(text, "%s %s", i ? ";" : ":", (const char *)candidates->pdata[i]);
    return error_hint(err, "%s%s", text->str, candidates->len > MAX_CANDIDATES ? "; and more" : "");
}

static bool explain_absence(const struct probe_choice *choice, struct error *err)
{
    const char *name = choice->sought->pdata[0];
    g_autoptr(GPtrArray) holders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) similar = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < choice->files->len; i++) {
        const Ipc__NameReply *reply = ((const struct file *)choice->files->pdata[i])->reply;
        for (size_t j = 0; j < reply->n_inlined_into; j++)
            add_candidate(holders, NULL, reply->inlined_into[j]);
        for (size_t j = 0; j < reply->n_similar; j++)
            add_candidate(similar, NULL, reply->similar[j]);
    }
    if (holders->len) {
        error_set(err, ERROR_FAILED, 0, NULL, "\"%s\" is inlined, and so has no calls to time",
                  name);
        return hint_at(holders, "time a function that holds it", err);
    }
    if (choice->module && !choice->files->len)
        return error_set(err, ERROR_NOT_FOUND, 0, "`pcctl report` lists each function's module",
                         "the target has no module \"%s\"", choice->module);
    error_set(err, ERROR_NOT_FOUND, 0,
              "it must be a native one; a profile shows their names, or MODULE+0xOFFSET for those "
              "with none",
              "the target has no function \"%s\"", name);
    return similar->len && hint_at(similar, "these are similar", err);
}

static bool is_same(const struct probe_choice *choice, const struct file *file,
                    const Ipc__Find *find)
{
    /* Another container may have another build at that path. */
    return find == choice->chosen ||
           (file != choice->chosen_file && g_str_equal(file->path, choice->chosen_file->path) &&
            g_str_equal(find->name, choice->chosen->name));
}

/* Chooses the first, and lists all that differ. */
static void gather(struct probe_choice *choice, bool must_be_exact, GPtrArray *candidates)
{
    for (guint i = 0; i < choice->files->len; i++) {
        const struct file *file = choice->files->pdata[i];
        for (size_t j = 0; j < file->reply->n_finds; j++) {
            const Ipc__Find *find = file->reply->finds[j];
            if ((must_be_exact && !find->is_exact) ||
                (choice->chosen && is_same(choice, file, find)))
                continue;
            choice->chosen_file = choice->chosen ? choice->chosen_file : file;
            choice->chosen = choice->chosen ? choice->chosen : find;
            g_autofree char *by_offset = g_strdup_printf("0x%" PRIx64, find->entry);
            if (!add_candidate(candidates, file->path, find->name)) /* two static ones */
                add_candidate(candidates, file->path, by_offset);
        }
    }
}

static void warn_of_gaps(const struct probe_choice *choice)
{
    const Ipc__NameReply *reply = choice->chosen_file->reply;
    if (choice->chosen->n_tail_calls)
        desk_warn(
            choice->desk, "tail_calls", "time its caller",
            "%s can end by jumping to a function of another file, whose time is then left out",
            choice->chosen->name);
    if (reply->n_inlined_into)
        desk_warn(choice->desk, "inlined_calls", "time that function too",
                  "%s is also inlined, as in %s, and those calls are left out",
                  choice->chosen->name, reply->inlined_into[0]);
}

static bool choose_function(struct probe_choice *choice, struct error *err)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    gather(choice, true, candidates);
    if (!candidates->len)
        gather(choice, false, candidates);
    guint count = candidates->len;
    if (!choice->chosen)
        return explain_absence(choice, err);
    if (count == 1 && !*choice->chosen->problem) {
        warn_of_gaps(choice);
        return true;
    }
    const Ipc__Find *first = MOVE(choice->chosen);
    if (count == 1)
        return error_set(err, ERROR_UNSUPPORTED, 0, "time its caller, or a function that it calls",
                         "%s cannot be timed: %s", first->name, first->problem);
    error_set(err, ERROR_FAILED, 0, NULL, "\"%s\" is the name of several functions",
              (const char *)choice->sought->pdata[0]);
    return hint_at(candidates, "choose one", err);
}

bool probe_choice_settle(struct probe_choice *choice, struct error *err)
{
    if (choice->desk->mode->kind == MODE_LATENCY)
        return choice->chosen || choose_function(choice, err);
    for (guint i = 0; i < choice->files->len; i++)
        if (is_allocator(choice->files->pdata[i]))
            return true;
    return error_set(err, ERROR_NOT_FOUND, 0, "--mode memory works with any allocator, Go's too",
                     "the target has no malloc and free that pcd can probe");
}

void probe_choice_list(const struct probe_choice *choice, const struct module *module,
                       GArray *offsets, GArray *roles)
{
    const struct file *file = g_hash_table_lookup(choice->by_module, GUINT_TO_POINTER(module->id));
    if (file && !choice->chosen && is_allocator(file))
        list_allocator(file, offsets, roles);
    for (size_t i = 0; file && choice->chosen && !offsets->len && i < file->reply->n_finds; i++) {
        const Ipc__Find *find = file->reply->finds[i];
        if (!is_same(choice, file, find) || *find->problem)
            continue;
        uint32_t exit = find->is_go ? LIVE_ROLE_GO_EXIT : LIVE_ROLE_EXIT;
        add_probes(offsets, roles, find->returns, find->n_returns, exit);
        add_probes(offsets, roles, find->tail_calls, find->n_tail_calls, exit);
        add_probes(offsets, roles, &find->entry, 1,
                   find->is_go ? LIVE_ROLE_GO_ENTRY : LIVE_ROLE_ENTRY);
    }
}
