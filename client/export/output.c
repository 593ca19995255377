#include "export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/io.h"
#include "stream/pcprof.h"

struct output {
    char *path;
    const struct format *format;
    int create_flags;
    int fd; /* -1 until a file that did not exist is made */
    bool has_begun;
    struct pcprof_writer *writer;
    size_t n_written; /* bytes of frames */
    bool has_failed;
    struct error failure;
};

static bool cannot_write(const struct output *output, int os_errno, struct error *err)
{
    const char *hint = os_errno == ENOSPC || os_errno == EDQUOT
                           ? "free some space, or choose another place with -o"
                       : os_errno == ENOENT ? "make its folder, or choose another place with -o"
                                            : "choose another place with -o";
    return error_set(err, ERROR_FAILED, os_errno, hint, "cannot write to %s",
                     output_is_file(output) ? output->path : "standard output");
}

static bool try_out(struct output *output, bool must_be_new, struct error *err)
{
    if (!output_is_file(output)) {
        if (output->format->is_binary && isatty(STDOUT_FILENO))
            return error_set(
                err, ERROR_USAGE, 0, "name a file with -o, or redirect standard output",
                "%s is binary, and standard output is a terminal", output->format->name);
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return output->fd >= 0 || cannot_write(output, errno, err);
    }
    /* Made and removed again, so that a recording that fails leaves no empty file. */
    OWNED_FD trial = open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (trial >= 0) {
        bool has_room = write(trial, "", 1) == 1 || cannot_write(output, errno, err);
        unlink(output->path);
        return has_room;
    }
    if (errno == EEXIST && !must_be_new)
        output->fd = open(output->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return output->fd >= 0 || cannot_write(output, errno, err);
}

struct output *output_new(const char *path, const struct format *format, bool must_be_new,
                          struct error *err)
{
    OWNED(output) output = g_new0(struct output, 1);
    output->path = g_strdup(path);
    output->format = format;
    output->create_flags = O_WRONLY | O_CREAT | O_CLOEXEC | (must_be_new ? O_EXCL : 0);
    output->fd = -1;
    return try_out(output, must_be_new, err) ? MOVE(output) : NULL;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    pcprof_writer_free(output->writer);
    fd_close(&output->fd);
    g_free(output->path);
    g_free(output);
}

const char *output_path(const struct output *output)
{
    return output->path;
}

const struct format *output_format(const struct output *output)
{
    return output->format;
}

bool output_is_file(const struct output *output)
{
    return strcmp(output->path, "-") != 0;
}

/* These leave errno set on failure. What a file holds, which may be the very profile that was read,
 * is given up only if there is room for `n_bytes` in its place. */
static bool begin(struct output *output, size_t n_bytes)
{
    if (output->has_begun)
        return true;
    output->has_begun = true;
    if (output->fd < 0)
        output->fd = open(output->path, output->create_flags, 0666);
    struct stat file;
    if (output->fd < 0 || fstat(output->fd, &file) < 0)
        return false;
    if (!output_is_file(output) || !S_ISREG(file.st_mode))
        return true;
    if ((off_t)n_bytes > file.st_size &&
        fallocate(output->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)n_bytes) < 0 &&
        (errno == ENOSPC || errno == EDQUOT)) {
        int failure = errno;
        errno = ftruncate(output->fd, file.st_size) == 0 ? failure : errno; /* frees what it got */
        return false;
    }
    return ftruncate(output->fd, 0) == 0;
}

static size_t packed_size(const GByteArray *frames)
{
    struct error err;
    OWNED_FD trial = memfd_create("trial", MFD_CLOEXEC);
    OWNED(pcprof_writer) writer = pcprof_writer_new(trial, &err);
    return writer && pcprof_writer_append(writer, frames->data, frames->len, true, &err)
               ? (size_t)lseek(trial, 0, SEEK_CUR)
               : 0;
}

static bool write_frames(struct output *output, const GByteArray *frames, bool last)
{
    struct error err;
    bool replaces = !output->has_begun && output->fd >= 0 && output_is_file(output);
    if (!begin(output, replaces ? packed_size(frames) : 0))
        return false;
    if (!output->writer)
        output->writer = pcprof_writer_new(output->fd, &err);
    size_t from = output->n_written;
    output->n_written = frames->len;
    if (output->writer &&
        pcprof_writer_append(output->writer, frames->data + from, frames->len - from, last, &err))
        return true;
    errno = err.os_errno;
    return false;
}

static bool write_export(struct output *output, const struct analysis *analysis)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    if (!output->format->pour)
        output->format->write(analysis, bytes);
    if (!begin(output, bytes->len))
        return false;
    struct sink sink = {.text = bytes, .fd = output->fd};
    if (output->format->pour)
        output->format->pour(analysis, &sink);
    bool is_written = sink_flush(&sink);
    errno = sink.os_errno;
    return is_written;
}

static bool settle(struct output *output, bool written, struct error *err)
{
    if (!written && !output->has_failed)
        output->has_failed = !cannot_write(output, errno, &output->failure);
    if (output->has_failed)
        *err = output->failure;
    return !output->has_failed;
}

bool output_keep_up(struct output *output, const GByteArray *frames, struct error *err)
{
    return settle(output,
                  output->has_failed || !format_is_the_recording(output->format) ||
                      write_frames(output, frames, false),
                  err);
}

bool output_finish(struct output *output, const GByteArray *frames, const struct analysis *analysis,
                   struct error *err)
{
    bool written = !output->has_failed &&
                   (format_is_the_recording(output->format) ? write_frames(output, frames, true)
                                                            : write_export(output, analysis)) &&
                   close(MOVE_FD(output->fd)) == 0;
    return settle(output, written, err);
}

bool output_write(struct output *output, const GString *text, struct error *err)
{
    return settle(output,
                  !output->has_failed && begin(output, text->len) &&
                      io_write_all(output->fd, text->str, text->len),
                  err);
}

bool output_print(const GString *text, struct error *err)
{
    return io_write_all(STDOUT_FILENO, text->str, text->len) || errno == EPIPE ||
           error_set(err, ERROR_FAILED, errno, NULL, "cannot write to standard output");
}
