#include "supervisor/recorder_post.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "ipc/child.h"
#include "ipc/gauges.h"
#include "ipc/sandbox.h"
#include "supervisor/resident.h"

/* The inner folder is the recorder's. The outer is ours, and shuts out others of its user. */
#define OUTER_FOLDER "store"
#define INNER_FOLDER "v1"

struct recorder_post {
    struct resident resident;
    int gauges;
    int server;
    Ipc__Recorder *settings; /* those in force, or NULL */
    char *limits;
    int outer; /* locked */
    int inner;
};

static pid_t start_recorder(void *context, struct error *err)
{
    const struct recorder_post *post = context;
    Ipc__Entrance entrance = IPC__ENTRANCE__INIT;
    entrance.kind = IPC__ENTRANCE__KIND__RECORDER;
    Ipc__ToServer message =
        WITH_BODY(ipc__to_server, IPC__TO_SERVER__BODY_ENTRANCE, entrance, &entrance);
    OWNED_SOCKET_PAIR link = NO_SOCKET_PAIR;
    if (!socket_pair_open(&link, SOCK_SEQPACKET, err) ||
        !channel_send(link.ours, &post->settings->base, NULL, 0, err) ||
        !channel_send(post->server, &message.base, &link.ours, 1, err))
        return -1;
    return child_start("recorder", post->limits, (int[]){link.theirs, post->gauges, post->inner}, 3,
                       err);
}

struct recorder_post *recorder_post_new(struct ev_loop *loop, int gauges)
{
    struct recorder_post *post = g_new(struct recorder_post, 1);
    *post = (struct recorder_post){
        {"recorder", start_recorder, post, .loop = loop}, gauges, .outer = -1, .inner = -1};
    return post;
}

static void close_store(struct recorder_post *post)
{
    fd_close(&post->outer);
    fd_close(&post->inner);
}

void recorder_post_free(struct recorder_post *post)
{
    if (!post)
        return;
    resident_stop(&post->resident);
    close_store(post);
    message_free(post->settings);
    g_free(post->limits);
    g_free(post);
}

static int make_folder(int parent, const char *name)
{
    return mkdirat(parent, name, 0700) < 0 && errno != EEXIST
               ? -1
               : openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool cannot_keep(const char *dir, struct error *err)
{
    return error_set(
        err, ERROR_FAILED, errno,
        "set `dir` in [recorder] to a folder that pcd may write to; under systemd, one "
        "outside /var/lib/pcd needs ReadWritePaths=",
        "cannot keep the flight recorder's store in %s", dir);
}

static bool open_store(struct recorder_post *post, const char *dir, struct error *err)
{
    OWNED_FD top =
        g_mkdir_with_parents(dir, 0755) < 0 ? -1 : open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED_FD outer = top < 0 ? -1 : make_folder(top, OUTER_FOLDER);
    struct stat found;
    struct stat held;
    if (outer < 0 || fstat(outer, &found) < 0)
        return cannot_keep(dir, err);
    if (fstat(post->outer, &held) == 0 && held.st_dev == found.st_dev &&
        held.st_ino == found.st_ino)
        return true;
    if (found.st_uid != geteuid() || found.st_mode & (S_IRWXG | S_IRWXO))
        return error_set(err, ERROR_FAILED, 0, "give it to pcd's own user, with mode 0700",
                         "%s/" OUTER_FOLDER " is open to other users", dir);
    if (flock(outer, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, ERROR_FAILED, 0, "stop that one, or set another `dir` in [recorder]",
                         "another pcd is recording into %s", dir);
    /* In a user namespace that maps only root, the recorder stays root too. */
    OWNED_FD inner = make_folder(outer, INNER_FOLDER);
    if (inner < 0 || (fchown(inner, sandbox_user(), (gid_t)-1) < 0 && errno != EINVAL))
        return cannot_keep(dir, err);
    close_store(post);
    post->outer = MOVE_FD(outer);
    post->inner = MOVE_FD(inner);
    message_free(MOVE(post->settings));
    return true;
}

bool recorder_post_prepare(struct recorder_post *post, const Ipc__Config *config, struct error *err)
{
    return !config->recorder->scope || open_store(post, config->recorder->dir, err);
}

static GBytes *packed(const Ipc__Recorder *settings)
{
    GByteArray *bytes = g_byte_array_new();
    if (settings)
        frame_append(bytes, &settings->base);
    return g_byte_array_free_to_bytes(bytes);
}

void recorder_post_apply(struct recorder_post *post, const Ipc__Config *config, int server)
{
    const Ipc__Recorder *wanted = config->recorder->scope ? config->recorder : NULL;
    g_autoptr(GBytes) before = packed(post->settings);
    g_autoptr(GBytes) after = packed(wanted);
    if (g_bytes_equal(before, after))
        return;
    resident_stop(&post->resident);
    message_free(MOVE(post->settings));
    gauge_set(GAUGE_RECORDER_ON, wanted != NULL);
    if (!wanted) {
        close_store(post);
        return;
    }
    post->server = server;
    post->settings = message_copy(&wanted->base);
    g_free(post->limits);
    post->limits =
        sandbox_limits(config->limits->worker_memory_bytes, config->limits->worker_files);
    resident_start(&post->resident);
}

int recorder_post_store(const struct recorder_post *post)
{
    return post->inner;
}
