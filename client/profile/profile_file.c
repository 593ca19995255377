#include "profile/profile_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "profile/file_bytes.h"
#include "profile/file_kind.h"
#include "profile/folded_reader.h"
#include "profile/pcprof_reader.h"
#include "profile/pprof_reader.h"

/* The files so far, which are all of one origin. */
struct merger {
    struct profile *profile;
    struct loader *loader;
    struct importer *importer;
    GByteArray *frames;
    GString *names;
};

static struct merger merger_of(GByteArray *frames)
{
    struct profile *profile = profile_new();
    return (struct merger){profile, loader_new(profile), importer_new(profile), frames,
                           g_string_new(NULL)};
}

static void merger_clear(struct merger *m)
{
    g_string_free(m->names, true);
    importer_free(m->importer);
    loader_free(m->loader);
    profile_free(m->profile);
}

#define OWNED_MERGER __attribute__((cleanup(merger_clear))) struct merger

static bool adopt_origin(const struct merger *m, enum profile_origin origin, struct error *err)
{
    if (m->names->len && origin != m->profile->origin)
        return error_set(err, ERROR_FAILED, 0,
                         "convert both to one format with `pcctl report FILE -o OTHER.folded`",
                         "its format is %s, which cannot be merged with %s",
                         profile_origin_name(origin), profile_origin_name(m->profile->origin));
    m->profile->origin = origin;
    return true;
}

/* The loader reads from the start, and a pipe cannot go back there. */
static bool add_pcprof(const struct merger *m, int fd, GByteArray *head, struct error *err)
{
    if (lseek(fd, -(off_t)head->len, SEEK_CUR) >= 0)
        return pcprof_reader_read(m->loader, fd, m->frames, err);
    if (!file_bytes_read(fd, SIZE_MAX, head, err))
        return false;
    OWNED_FD copy = memfd_create("profile", MFD_CLOEXEC);
    if (copy < 0 || !io_write_all(copy, head->data, head->len) || lseek(copy, 0, SEEK_SET) < 0)
        return error_set(err, ERROR_FAILED, errno, "save it to a file first", "the read failed");
    return pcprof_reader_read(m->loader, copy, m->frames, err);
}

static bool import(const struct merger *m, enum file_kind kind, const GByteArray *bytes,
                   struct error *err)
{
    if (!adopt_origin(m, kind == FILE_KIND_PPROF ? PROFILE_PPROF : PROFILE_FOLDED, err))
        return false;
    if (kind == FILE_KIND_PPROF)
        return pprof_reader_read(m->importer, bytes->data, bytes->len, err);
    guint n_stacks = m->profile->stacks->len;
    if (folded_reader_read(m->importer, bytes->data, bytes->len, err))
        return true;
    if (m->profile->stacks->len <= n_stacks + 1) /* a first line may end in a number by chance */
        file_kind_explain_text(bytes, err);
    return false;
}

static bool import_packed(const struct merger *m, const GByteArray *packed, struct error *err)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!file_bytes_gunzip(packed, FILE_KIND_HEAD_BYTES, bytes, err))
        return false;
    enum file_kind kind = file_kind_of(bytes, err);
    if (kind == FILE_KIND_PCPROF || kind == FILE_KIND_GZIP)
        return error_set(err, ERROR_UNSUPPORTED, 0, "run gunzip on it first",
                         "it is compressed twice");
    return kind != FILE_KIND_FOREIGN &&
           file_bytes_gunzip(packed, SIZE_MAX, g_byte_array_set_size(bytes, 0), err) &&
           import(m, kind, bytes, err);
}

static bool add_content(const struct merger *m, int fd, struct error *err)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!file_bytes_read(fd, FILE_KIND_HEAD_BYTES, bytes, err))
        return false;
    enum file_kind kind = file_kind_of(bytes, err);
    if (kind == FILE_KIND_PCPROF)
        return adopt_origin(m, PROFILE_RECORDED, err) && add_pcprof(m, fd, bytes, err);
    bool has_ended = bytes->len < FILE_KIND_HEAD_BYTES;
    if (kind == FILE_KIND_FOREIGN || !(has_ended || file_bytes_read(fd, SIZE_MAX, bytes, err)))
        return false;
    return kind == FILE_KIND_GZIP ? import_packed(m, bytes, err) : import(m, kind, bytes, err);
}

static bool add_file(const struct merger *m, int fd, const char *path, struct error *err)
{
    const char *name = g_str_equal(path, "-") ? "standard input" : path;
    if (!add_content(m, fd, err))
        return error_prefix(err, "cannot read %s", name);
    g_autofree char *base = g_path_get_basename(name);
    g_string_append_printf(m->names, "%s%s", m->names->len ? ", " : "", base);
    return true;
}

static struct profile *finish(struct merger *m, const char *event, struct error *err)
{
    struct profile *profile = m->profile;
    if (profile->origin != PROFILE_RECORDED) {
        profile->imported_from = profile_string(profile, m->names->str);
        if (!importer_finish(m->importer, event, err)) {
            error_prefix(err, "cannot read %s", m->names->str);
            return NULL;
        }
        for (guint i = 0; i < profile->targets->len; i++) {
            struct profile_target *target = profile->targets->pdata[i];
            target->name = *target->name ? target->name : profile->imported_from;
        }
    }
    return !event || profile_show_series(profile, event, err) ? MOVE(m->profile) : NULL;
}

struct profile *profile_file_read(const char *const *paths, const char *event, GByteArray *frames,
                                  struct error *err)
{
    OWNED_MERGER m = merger_of(frames);
    for (; *paths; paths++) {
        OWNED_FD fd =
            g_str_equal(*paths, "-") ? dup(STDIN_FILENO) : open(*paths, O_RDONLY | O_CLOEXEC);
        if (fd < 0) {
            error_set(err, ERROR_FAILED, errno, "name a .pcprof, pprof or folded file",
                      "cannot open %s", *paths);
            return NULL;
        }
        if (!add_file(&m, fd, *paths, err))
            return NULL;
    }
    return finish(&m, event, err);
}

struct profile *profile_file_read_fd(int fd, const char *name, const char *event,
                                     GByteArray *frames, struct error *err)
{
    OWNED_MERGER m = merger_of(frames);
    return add_file(&m, fd, name, err) ? finish(&m, event, err) : NULL;
}

struct profile *profile_file_read_fds(const int *fds, const char *const *names, struct error *err)
{
    OWNED_MERGER m = merger_of(NULL);
    for (size_t i = 0; names[i]; i++)
        if (!add_file(&m, fds[i], names[i], err))
            return NULL;
    return finish(&m, NULL, err);
}
