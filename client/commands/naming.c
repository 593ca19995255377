#include "commands/naming.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/sorted.h"
#include "namer/order.h"
#include "profile/found_names.h"
#include "transport/sibling.h"

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

/* Where the namer's answers go. */
struct intake {
    struct profile *profile;
    struct found_names *found;
    GByteArray *frames;
};

/* ---- The order ---- */

static int by_place(const void *left, const void *right)
{
    const struct order_place *a = left;
    const struct order_place *b = right;
    int order = COMPARE(a->offset, b->offset);
    order = order ? order : COMPARE(a->address, b->address);
    return order ? order : COMPARE(a->detail, b->detail);
}

/* Each segment repeats its locations. Of those that are alike, the one that says least is kept. */
static GVariant *distinct_places(GArray *places)
{
    g_array_sort(places, by_place);
    struct order_place *all = (struct order_place *)places->data;
    guint n_kept = 0;
    for (guint i = 0; i < places->len; i++)
        if (!n_kept || all[i].offset != all[n_kept - 1].offset ||
            all[i].address != all[n_kept - 1].address)
            all[n_kept++] = all[i];
    return g_variant_new_fixed_array(G_VARIANT_TYPE(ORDER_PLACE_TYPE), all, n_kept, sizeof *all);
}

static void add_files(GVariantBuilder *files, const struct profile *profile)
{
    g_autoptr(GPtrArray) modules = g_ptr_array_new(); /* the first with each build ID */
    g_autoptr(GHashTable) by_build_id =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < profile->locations->len; i++) {
        const struct profile_location *location = profile_location(profile, i);
        struct profile_module *module = profile_module(profile, location->module);
        if (module->kind != PCD__MODULE__KIND__FILE || !*module->build_id)
            continue;
        GArray *places = g_hash_table_lookup(by_build_id, module->build_id);
        if (!places) {
            places = g_array_new(false, false, sizeof(struct order_place));
            g_hash_table_insert(by_build_id, (char *)module->build_id, places);
            g_ptr_array_add(modules, module);
        }
        struct order_place place = {location->offset, location->address, location->function_offset,
                                    profile_location_detail(profile, location)};
        g_array_append_val(places, place);
    }
    for (guint i = 0; i < modules->len; i++) {
        const struct profile_module *module = modules->pdata[i];
        g_variant_builder_add(files, "(ss@*)", module->build_id, module->path,
                              distinct_places(g_hash_table_lookup(by_build_id, module->build_id)));
    }
}

/* Gives a descriptor, or -1. With no profile, the namer only checks that it could do the work. */
static int write_order(const struct naming *naming, const struct profile *profile)
{
    GVariantBuilder files;
    g_variant_builder_init(&files, G_VARIANT_TYPE("a" ORDER_FILE_TYPE));
    if (profile)
        add_files(&files, profile);
    GVariant *folders = g_variant_new_bytestring_array((const char *const *)naming->folders->pdata,
                                                       naming->folders->len);
    g_autoptr(GVariant) order = g_variant_ref_sink(
        g_variant_new("(@*b@*)", folders, naming->asks_servers, g_variant_builder_end(&files)));
    OWNED_FD fd = memfd_create("order", MFD_CLOEXEC);
    return fd >= 0 && io_write_all(fd, g_variant_get_data(order), g_variant_get_size(order))
               ? MOVE_FD(fd)
               : -1;
}

/* ---- The namer ---- */

/* pcctl blocks its signals after a recording. The namer does not, so Ctrl-C ends it alone. */
static pid_t start_namer(int order_fd, int answer_fd, struct error *err)
{
    static const char *const places[] = {ORDER_PROGRAM, "../libexec/pcd/" ORDER_PROGRAM,
                                         PCD_LIBEXECDIR "/pcd/" ORDER_PROGRAM, NULL};
    g_autofree char *path = PCD_STATIC ? g_strdup("/proc/self/exe") : sibling_find(places);
    if (!path) {
        error_set(err, ERROR_NOT_FOUND, 0, "install pcd in full, or copy that program beside pcctl",
                  ORDER_PROGRAM ", which reads debug files, is not installed");
        return -1;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, order_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, answer_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigset_t blocked;
    sigemptyset(&none);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid = -1;
    int failure = posix_spawn(&pid, path, &actions, &attributes,
                              (char *[]){ORDER_PROGRAM, PCD_VERSION, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!failure)
        return pid;
    error_set(err, ERROR_FAILED, failure, NULL, "cannot run %s", path);
    return -1;
}

static void take(const struct intake *intake, const Pcd__Frame *frame)
{
    struct error malformed;
    if (frame->body_case == PCD__FRAME__BODY_WARNING)
        profile_warn(intake->profile, frame->warning->code, frame->warning->message,
                     frame->warning->hint);
    else if (frame->body_case == PCD__FRAME__BODY_FOUND_NAMES &&
             found_names_add(intake->found, frame->found_names, &malformed) && intake->frames)
        frame_append(intake->frames, &frame->base);
}

static bool hear_namer(int fd, const struct intake *intake, struct error *err)
{
    OWNED(frame_reader) reader = frame_reader_new(NULL);
    enum frame_status status = FRAME_INCOMPLETE;
    while (status != FRAME_BAD && frame_reader_read(reader, fd) > 0) {
        struct frame bytes;
        while ((status = frame_reader_next(reader, &bytes, err)) == FRAME_READY) {
            OWNED_MESSAGE(Pcd__Frame) frame =
                message_unpack(&pcd__frame__descriptor, bytes.bytes, bytes.size, err);
            if (!frame || frame->body_case == PCD__FRAME__BODY_END)
                return frame;
            if (frame->body_case == PCD__FRAME__BODY_ERROR)
                return wire_error_unpack(frame->error, err);
            if (intake)
                take(intake, frame);
        }
    }
    return error_set(err, ERROR_FAILED, 0, NULL, ORDER_PROGRAM " was stopped before it was done");
}

static bool run_namer(const struct naming *naming, const struct intake *intake, struct error *err)
{
    OWNED_FD order = write_order(naming, intake ? intake->profile : NULL);
    int ends[2];
    if (order < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "cannot run " ORDER_PROGRAM);
    OWNED_FD answers = ends[0];
    pid_t namer = start_namer(order, ends[1], err);
    close(ends[1]);
    if (namer < 0)
        return false;
    bool is_done = hear_namer(answers, intake, err);
    fd_close(&answers);
    waitpid(namer, NULL, 0);
    return is_done;
}

static bool is_wanted(const struct naming *naming)
{
    return naming->folders->len || naming->asks_servers;
}

bool naming_check(const struct naming *naming, struct error *err)
{
    for (guint i = 0; i < naming->folders->len; i++) {
        const char *path = naming->folders->pdata[i];
        OWNED_FD folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            return error_set(err, ERROR_USAGE, errno,
                             "give --symbol-dir a folder that holds debug files or unstripped "
                             "programs",
                             "cannot search %s", path);
    }
    const char *servers = g_getenv(SERVERS_VARIABLE);
    if (naming->asks_servers && (!servers || !servers[strspn(servers, " ")]))
        return error_set(
            err, ERROR_USAGE, 0,
            "put " SERVERS_VARIABLE "=URL before pcctl, and after any sudo; without "
            "--debuginfod, `pcctl report` names the server of the image's distribution",
            "--debuginfod has no server to ask, since " SERVERS_VARIABLE " is not set");
    return !is_wanted(naming) || run_namer(naming, NULL, err);
}

void naming_run(const struct naming *naming, struct profile *profile, GByteArray *frames)
{
    if (!is_wanted(naming))
        return;
    OWNED(found_names) found = found_names_new(profile);
    struct error why;
    if (!run_namer(naming, &(struct intake){profile, found, frames}, &why)) {
        error_prefix(&why, "some debug files were not read");
        profile_warn(profile, "naming_stopped", why.cause, why.hint);
    } else if (naming->asks_servers) {
        profile->asked_servers = g_getenv(SERVERS_VARIABLE);
    }
    found_names_apply(found);
}
