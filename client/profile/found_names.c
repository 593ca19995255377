#include "profile/found_names.h"

/* An entry is its own key. */
struct entry {
    const char *build_id;
    struct profile_location place; /* with no module */
};

struct found_names {
    struct profile *profile;
    GHashTable *entries;
};

static guint hash_entry(const void *element)
{
    const struct entry *entry = element;
    return g_direct_hash(entry->build_id) + g_int64_hash(&entry->place.offset) +
           31 * g_int64_hash(&entry->place.address);
}

static gboolean same_entry(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->build_id == b->build_id && a->place.offset == b->place.offset &&
           a->place.address == b->place.address;
}

struct found_names *found_names_new(struct profile *profile)
{
    struct found_names *found = g_new0(struct found_names, 1);
    found->profile = profile;
    found->entries = g_hash_table_new_full(hash_entry, same_entry, g_free, NULL);
    return found;
}

void found_names_free(struct found_names *found)
{
    if (!found)
        return;
    g_hash_table_unref(found->entries);
    g_free(found);
}

static bool is_sound(const Pcd__FoundName *name)
{
    for (size_t i = 0; i < name->n_lines; i++)
        if (!*name->lines[i]->function)
            return false;
    return name->n_lines && name->n_lines <= NAME_MAX_FRAMES;
}

static bool says_more(const struct profile *profile, const struct profile_location *a,
                      const struct profile_location *b)
{
    return profile_location_detail(profile, a) > profile_location_detail(profile, b);
}

bool found_names_add(struct found_names *found, const Pcd__FoundNames *sent, struct error *err)
{
    struct profile *profile = found->profile;
    const char *build_id = profile_string(profile, sent->build_id);
    for (size_t i = 0; i < sent->n_names; i++) {
        const Pcd__FoundName *name = sent->names[i];
        if (!*build_id || !is_sound(name))
            return error_set(err, ERROR_MALFORMED, 0, NULL, "a name that was added is malformed");
        struct entry entry = {build_id,
                              {.first_line = profile->lines->len,
                               .n_lines = (uint32_t)name->n_lines,
                               .offset = name->offset,
                               .address = name->address}};
        for (size_t j = 0; j < name->n_lines; j++) {
            struct profile_line line = {profile_string(profile, name->lines[j]->function),
                                        profile_string(profile, name->lines[j]->file),
                                        name->lines[j]->line, name->lines[j]->start_line};
            g_array_append_val(profile->lines, line);
        }
        const struct entry *earlier = g_hash_table_lookup(found->entries, &entry);
        if (!earlier || says_more(profile, &entry.place, &earlier->place))
            g_hash_table_add(found->entries, g_memdup2(&entry, sizeof entry));
    }
    return true;
}

static struct profile_line *outermost(const struct profile *profile,
                                      const struct profile_location *location)
{
    return profile_line(profile, location->first_line + location->n_lines - 1);
}

void found_names_apply(const struct found_names *found)
{
    const struct profile *profile = found->profile;
    if (!g_hash_table_size(found->entries))
        return;
    for (guint i = 0; i < profile->locations->len; i++) {
        struct profile_location *location = profile_location(profile, i);
        const struct profile_module *module = profile_module(profile, location->module);
        const struct entry *entry =
            g_hash_table_lookup(found->entries, &(struct entry){module->build_id, *location});
        if (!entry || module->kind != PCD__MODULE__KIND__FILE ||
            !says_more(profile, &entry->place, location))
            continue;
        /* A debug file may prefer another alias, which would split one function in two. */
        if (profile_location_detail(profile, location))
            outermost(profile, &entry->place)->function = outermost(profile, location)->function;
        location->first_line = entry->place.first_line;
        location->n_lines = entry->place.n_lines;
    }
}
