/* main.c: pcctl-namer, which carries out one order of pcctl's. See order.h. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "namer/download.h"
#include "namer/reply.h"
#include "namer/search.h"

static GVariant *read_order(struct error *err)
{
    g_autoptr(GMappedFile) input = g_mapped_file_new_from_fd(STDIN_FILENO, false, NULL);
    if (!input) {
        error_set(err, ERROR_FAILED, 0, NULL, ORDER_PROGRAM " cannot read its order");
        return NULL;
    }
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(input);
    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ORDER_TYPE), bytes, false));
}

static bool name_files(struct search *search, GVariant *files)
{
    bool has_match = false;
    for (size_t i = 0; i < g_variant_n_children(files); i++) {
        struct order_file wanted;
        g_autoptr(GVariant) places = NULL;
        g_variant_get_child(files, i, "(&s&s@*)", &wanted.build_id, &wanted.path, &places);
        wanted.places = g_variant_get_fixed_array(places, &wanted.n_places, sizeof *wanted.places);
        has_match |= search_name(search, &wanted);
    }
    return has_match;
}

static bool carry_out(const char *version, struct error *err)
{
    if (!g_str_equal(version, PCD_VERSION))
        return error_set(err, ERROR_UNSUPPORTED, 0, "install both from one build",
                         "pcctl is version %s, and " ORDER_PROGRAM " is " PCD_VERSION, version);
    g_autoptr(GVariant) order = read_order(err);
    if (!order)
        return false;
    g_autofree const char **folders = NULL;
    gboolean may_download = false;
    g_autoptr(GVariant) files = NULL;
    g_variant_get(order, "(^a&ayb@*)", &folders, &may_download, &files);
    if (may_download && !download_prepare(err))
        return false;
    if (!g_variant_n_children(files))
        return true;

    OWNED(shelf) shelf = shelf_new();
    for (const char **folder = folders; *folder; folder++)
        shelf_add_folder(shelf, *folder);
    if (!name_files(&(struct search){shelf, may_download}, files))
        reply_warning("no_debug_file", "",
                      "no debug file that was found has the build ID of a file in this profile");
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2 || *argv[1] == '-') {
        g_printerr(ORDER_PROGRAM ": pcctl runs this for --symbol-dir and --debuginfod\n");
        return 2;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGCHLD, SIG_DFL); /* if it were left ignored, no child's status could be had */
    struct error err;
    if (carry_out(argv[1], &err)) {
        Pcd__End end = PCD__END__INIT;
        reply_frame(&(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_END, end, &end));
        return EXIT_SUCCESS;
    }
    OWNED_MESSAGE(Pcd__Error) error = wire_error_pack(&err);
    reply_frame(&(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_ERROR, error, error));
    return EXIT_FAILURE;
}
