/* replay.c: stands in for libFuzzer, and gives a target each file in one folder. */
#include "fuzz.h"

int main(int argc, char **argv)
{
    g_autoptr(GDir) folder = argc == 2 ? g_dir_open(argv[1], 0, NULL) : NULL;
    if (!folder) {
        g_printerr("usage: %s FOLDER\n", argv[0]);
        return 2;
    }
    size_t n_inputs = 0;
    for (const char *name; (name = g_dir_read_name(folder)); n_inputs++) {
        g_autofree char *path = g_build_filename(argv[1], name, NULL);
        g_autofree char *contents = NULL;
        size_t size = 0;
        g_printerr("%s\n", path);
        REQUIRE(g_file_get_contents(path, &contents, &size, NULL));
        /* Without the NUL that GLib adds, so that a sanitizer sees a read past the end. */
        g_autofree uint8_t *exact = g_memdup2(contents, MAX(size, 1));
        LLVMFuzzerTestOneInput(exact, size);
    }
    REQUIRE(n_inputs > 0);
    return 0;
}
