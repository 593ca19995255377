/* ssh.c: ssh://[USER@]HOST[:PORT], through the system's ssh. One connection finds `pcctl` at the
 * far end or brings the static build there, and then becomes the stream of `pcctl agent`. */
#include <poll.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "transport/carrier.h"
#include "transport/sibling.h"

#define MARK "pcd-says "

enum {
    ANSWER_TIMEOUT_S = 120, /* ssh may be asking for a password */
    MAX_NOISE_BYTES = 1 << 20,
};

/* One line with no single quote or backslash, so that any login shell passes it on to sh. The
 * variable is "sudo -n" or nothing. The static build comes after a line with its size and hash. */
static const char script[] =
    "say() { echo; echo " MARK "\"$@\"; }; fail() { say \"$@\"; exit 1; }; "
    "if p=$(command -v pcctl); then say ready; exec $sudo \"$p\" agent; fi; "
    "t=${TMPDIR:-/tmp}; d=$(mktemp -d \"$t/pcd.XXXXXX\") || fail no-room \"$t\"; "
    "clean() { rm -rf \"$d\"; }; trap clean EXIT; trap exit HUP INT PIPE TERM; "
    "say wants $(uname -sm); read -r size hash || exit; "
    "head -c $size >\"$d/pcctl\" || fail no-room \"$t\"; "
    "case $(sha256sum <\"$d/pcctl\") in $hash*) ;; *) fail bad-hash \"$t\";; esac; "
    "chmod 700 \"$d/pcctl\"; \"$d/pcctl\" --version >/dev/null || fail no-exec \"$t\"; "
    "say ready; $sudo \"$d/pcctl\" agent";

static const struct refusal {
    const char *word;
    const char *cause;
    const char *hint;
} refusals[] = {
    {"no-room ", "is full, or cannot be written",
     "free some space there, set TMPDIR for that user, or install pcd there"},
    {"bad-hash ", "got a copy of pcctl that fails its hash",
     "check that the far end has head and sha256sum, or install pcd there"},
    {"no-exec ", "does not let programs run (noexec)",
     "set TMPDIR for that user to a folder that does, or install pcd there"},
};

static GMappedFile *map_static_build(void)
{
    const char *installed = PCD_LIBEXECDIR "/pcd/pcd-static";
    g_autofree char *path =
        PCD_STATIC ? g_strdup("/proc/self/exe")
                   : sibling_find((const char *[]){"pcd-static", "../pcd-static",
                                                   "../libexec/pcd/pcd-static", installed, NULL});
    return path ? g_mapped_file_new(path, false, NULL) : NULL;
}

static bool start_ssh(struct carrier *carrier, const struct endpoint *endpoint, struct error *err)
{
    g_autoptr(GUri) uri = g_uri_parse(endpoint->url, G_URI_FLAGS_NONE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || *host == '-' || strlen(g_uri_get_path(uri)) > 1)
        return error_set(err, ERROR_USAGE, 0, "write it as ssh://[USER@]HOST[:PORT]",
                         "\"%s\" is not an SSH address", endpoint->url);

    g_autofree char *remote =
        g_strdup_printf("sh -c 'sudo=\"%s\"; %s'", endpoint->sudo ? "sudo -n" : "", script);
    /* It keeps the terminal, for its prompts, so it has to be deaf to the Ctrl-C meant for us. */
    const char *chosen = g_getenv("PCD_SSH");
    g_autofree char *local =
        g_strdup_printf("trap '' INT QUIT; exec %s \"$@\"", chosen && *chosen ? chosen : "ssh");
    g_autofree char *port = g_strdup_printf("%d", g_uri_get_port(uri));

    const char *argv[16] = {
        "sh", "-c", local, "ssh", "-T", "-oServerAliveInterval=3", "-oConnectTimeout=15"};
    size_t n = g_strv_length((char **)argv);
    if (g_uri_get_port(uri) > 0) {
        argv[n++] = "-p";
        argv[n++] = port;
    }
    if (g_uri_get_userinfo(uri)) {
        argv[n++] = "-l";
        argv[n++] = g_uri_get_userinfo(uri);
    }
    argv[n++] = "--";
    argv[n++] = host;
    argv[n] = remote;
    return carrier_spawn(carrier, "/bin/sh", argv, CHILD_QUIET, err);
}

/* Skips whatever the login prints. Byte by byte, since the stream proper follows the last line. */
static char *next_saying(const struct carrier *carrier, struct error *err)
{
    g_autoptr(GString) line = g_string_new(NULL);
    struct pollfd wait = {.fd = carrier->fd, .events = POLLIN};
    char byte;
    for (size_t n = 0; n < MAX_NOISE_BYTES && poll(&wait, 1, ANSWER_TIMEOUT_S * 1000) > 0 &&
                       read(wait.fd, &byte, 1) == 1;
         n++) {
        if (byte != '\n')
            g_string_append_c(line, byte);
        else if (g_str_has_prefix(line->str, MARK))
            return g_strdup(line->str + strlen(MARK));
        else
            g_string_truncate(line, 0);
    }
    g_autofree char *complaint = carrier_complaint(carrier);
    error_set(err, ERROR_FAILED, 0, "check that plain `ssh` can run a command there",
              "ssh failed: %s", complaint ? complaint : "the far end did not answer");
    return NULL;
}

static bool send_build(const struct carrier *carrier, const char *system, struct error *err)
{
    struct utsname own;
    uname(&own);
    g_autofree char *own_system = g_strconcat(own.sysname, " ", own.machine, NULL);
    if (strcmp(system, own_system) != 0)
        return error_set(err, ERROR_UNSUPPORTED, 0, "install a pcd built for that machine there",
                         "the far end is %s and has no pcctl, and this one is for %s", system,
                         own_system);
    g_autoptr(GMappedFile) build = map_static_build();
    if (!build)
        return error_set(
            err, ERROR_NOT_FOUND, 0,
            "install pcd there; or here, run deploy/build-static and meson install -C build/static",
            "the far end has no pcctl, and there is no static build here to send");
    const char *bytes = g_mapped_file_get_contents(build);
    size_t size = g_mapped_file_get_length(build);
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)bytes, size);
    g_autofree char *heading = g_strdup_printf("%zu %s\n", size, hash);
    /* If this fails, the far end is about to say why. */
    if (io_write_all(carrier->fd, heading, strlen(heading)))
        io_write_all(carrier->fd, bytes, size);
    return true;
}

static bool refuse(const char *saying, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (g_str_has_prefix(saying, refusals[i].word))
            return error_set(err, ERROR_FAILED, 0, refusals[i].hint, "the far end's %s %s",
                             saying + strlen(refusals[i].word), refusals[i].cause);
    return error_set(err, ERROR_MALFORMED, 0, NULL, "the far end answered \"%s\"", saying);
}

bool carrier_open_ssh(struct carrier *carrier, const struct endpoint *endpoint, struct error *err)
{
    g_autofree char *saying = start_ssh(carrier, endpoint, err) ? next_saying(carrier, err) : NULL;
    if (saying && g_str_has_prefix(saying, "wants ")) {
        g_autofree char *wants = MOVE(saying);
        saying =
            send_build(carrier, wants + strlen("wants "), err) ? next_saying(carrier, err) : NULL;
    }
    return saying && (strcmp(saying, "ready") == 0 || refuse(saying, err));
}
