/* symbolize.c: no test, but the symbolizer as a program, for tests/native to compare with others.
 * Usage: symbolize FILE DEBUG_FILE ALT_FILE DWO_FOLDER, with - for each that is absent.
 * For each hexadecimal address on standard input it prints a line of tab-separated frames, three
 * fields each. Any problem goes to standard error. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbols/symbolizer.h"

static int open_split(void *dwo_folder, const char *name, G_GNUC_UNUSED const char *folder,
                      unsigned attempt)
{
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *path = g_build_filename(dwo_folder, base, NULL);
    return attempt ? -1 : open(path, O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    OWNED_FD fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    OWNED_FD debug_fd = open(argv[2], O_RDONLY | O_CLOEXEC);
    OWNED_FD alt_fd = open(argv[3], O_RDONLY | O_CLOEXEC);
    struct symbolizer_files files = {fd, debug_fd, alt_fd, open_split, argv[4], 1 << 30, NULL};
    struct error err;
    OWNED(symbolizer) symbolizer = symbolizer_new(&files, &err);
    if (!symbolizer) {
        error_print(&err, "symbolize");
        return 1;
    }
    for (char line[32]; fgets(line, sizeof line, stdin); putchar('\n')) {
        g_autoptr(GArray) frames = symbolizer_find(symbolizer, strtoull(line, NULL, 16));
        for (guint i = 0; i < frames->len; i++) {
            const struct source_frame *frame = &g_array_index(frames, struct source_frame, i);
            printf("%s%s\t%s\t%u", i ? "\t" : "", frame->function, frame->file ? frame->file : "",
                   frame->line);
        }
    }
    if (symbolizer_problem(symbolizer))
        fprintf(stderr, "%s\n", symbolizer_problem(symbolizer));
    return 0;
}
