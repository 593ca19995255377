#include "supervisor/settings.h"

#include <getopt.h>

#include "base/io.h"

static const char usage[] =
    "Usage: pcd [--listen ADDRESS]... [--docker-host unix://PATH] [--stdio]\n"
    "\n"
    "The privileged half of the pcd profiler. `pcctl` is its client.\n"
    "\n"
    "  --listen unix://PATH       serve on this socket; repeatable (default: the sockets\n"
    "                             that systemd passes, else unix:///run/pcd/pcd.sock)\n"
    "  --docker-host unix://PATH  the container engine (default: DOCKER_HOST, else the\n"
    "                             usual Docker and Podman sockets)\n"
    "  --stdio                    serve one request on standard input and output\n"
    "  --version                  print the version\n"
    "  -h, --help                 print this help\n";

static char *engine_candidates(const char *chosen)
{
    if (chosen && *chosen)
        return g_strdup(chosen);
    GString *list = g_string_new("unix:///var/run/docker.sock\nunix:///run/podman/podman.sock");
    const char *own = g_getenv("XDG_RUNTIME_DIR");
    if (own && *own)
        g_string_append_printf(list, "\nunix://%s/docker.sock\nunix://%s/podman/podman.sock", own,
                               own);
    return g_string_free(list, false);
}

static bool parse(struct settings *settings, int argc, char **argv, struct error *err)
{
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'}, {"docker-host", required_argument, NULL, 'd'},
        {"stdio", no_argument, NULL, 's'},        {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    const char *hint = "`pcd --help` lists the options";
    const char *engine = g_getenv("DOCKER_HOST");
    struct sockaddr_un checked;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'l':
            g_ptr_array_add(settings->addresses, optarg);
            break;
        case 'd':
            engine = optarg;
            if (!io_unix_address(engine, &checked, err))
                return error_hint(err, "pcd must run beside its engine, and reach it at "
                                       "unix://PATH; `pcctl --host` says which pcd to ask");
            break;
        case 's':
            settings->stdio = true;
            break;
        case 'v':
        case 'h':
            fputs(option == 'h' ? usage : "pcd " PCD_VERSION "\n", stdout);
            settings->done = true;
            return true;
        case ':':
            return error_set(err, ERROR_USAGE, 0, hint, "%s needs a value", argv[optind - 1]);
        default:
            return error_set(err, ERROR_USAGE, 0, hint, "unknown option %s", argv[optind - 1]);
        }
    }
    if (optind < argc)
        return error_set(err, ERROR_USAGE, 0, hint, "unexpected argument \"%s\"", argv[optind]);
    if (settings->stdio && settings->addresses->len)
        return error_set(err, ERROR_USAGE, 0, "give only one of them",
                         "--stdio and --listen exclude each other");
    settings->engines = engine_candidates(engine);
    return true;
}

struct settings *settings_new(int argc, char **argv, struct error *err)
{
    OWNED(settings) settings = g_new0(struct settings, 1);
    settings->addresses = g_ptr_array_new();
    return parse(settings, argc, argv, err) ? MOVE(settings) : NULL;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    g_ptr_array_unref(settings->addresses);
    g_free(settings->engines);
    g_free(settings);
}
