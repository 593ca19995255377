#include "worker/site_name.h"

struct site_name *site_name_new(const Ipc__Naming *naming)
{
    if (!naming->n_lines && !naming->function_offset)
        return NULL;
    struct site_name *name = g_malloc(sizeof *name + naming->n_lines * sizeof *name->lines);
    name->function_offset = naming->function_offset;
    name->piece_offset = naming->piece ? naming->piece->offset : 0;
    name->piece_size = naming->piece ? naming->piece->size : 0;
    name->n_lines = naming->n_lines;
    for (size_t i = 0; i < name->n_lines; i++) {
        const Ipc__SourceLine *line = naming->lines[i];
        name->lines[i] =
            (struct site_line){g_ref_string_new_intern(line->function),
                               g_ref_string_new_intern(line->file), line->line, line->start_line};
    }
    return name;
}

struct site_name *site_name_of_line(struct site_line line)
{
    struct site_name *name = g_malloc0(sizeof *name + sizeof line);
    name->lines[name->n_lines++] = line;
    g_ref_string_acquire(line.function);
    g_ref_string_acquire(line.file);
    return name;
}

void site_name_free(struct site_name *name)
{
    for (size_t i = 0; name && i < name->n_lines; i++) {
        g_ref_string_release(name->lines[i].function);
        g_ref_string_release(name->lines[i].file);
    }
    g_free(name);
}
