#include "worker/maps_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/io.h"

/* Reads a number and the one character after it, or clears `at`. */
static uint64_t take_number(char **at, int base, char after)
{
    char *start = *at;
    uint64_t number = start ? strtoull(start, at, base) : 0;
    *at = start && *at != start && **at == after ? *at + 1 : NULL;
    return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_line(char *at, struct maps_entry *entry)
{
    struct mapping_facts *mapping = &entry->mapping;
    mapping->start = take_number(&at, 16, '-');
    mapping->end = take_number(&at, 16, ' ');
    if (!at || strnlen(at, 5) < 5 || at[2] != 'x')
        return false;
    at += 5;
    mapping->offset = take_number(&at, 16, ' ');
    unsigned major = (unsigned)take_number(&at, 16, ':');
    mapping->device = makedev(major, (unsigned)take_number(&at, 16, ' '));
    mapping->inode = take_number(&at, 10, ' ');
    if (!at)
        return false;
    at += strspn(at, " ");
    entry->path = g_strndup(at, strcspn(at, "\n"));
    return true;
}

static void clear_entry(void *element)
{
    g_free(((struct maps_entry *)element)->path);
}

GArray *maps_file_read(int fd)
{
    GArray *entries = g_array_new(false, false, sizeof(struct maps_entry));
    g_array_set_clear_func(entries, clear_entry);
    g_autoptr(FILE) file = fdopen(fd, "r");
    if (!file) {
        fd_close(&fd);
        return entries;
    }
    g_autofree char *line = NULL;
    struct maps_entry entry;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        if (parse_line(line, &entry))
            g_array_append_val(entries, entry);
    return entries;
}
