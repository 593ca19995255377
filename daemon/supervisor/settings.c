#include "supervisor/settings.h"

#include <errno.h>
#include <getopt.h>

#include "ipc/bounds.h"
#include "stream/address.h"
#include "supervisor/config.h"

#define DEFAULT_CONFIG "/etc/pcd/pcd.conf"

/* It reaches the server in one packet, and a share of it reaches a broker beside a request. */
enum {
    MAX_CONFIG_BYTES = CHANNEL_MAX_BYTES - LIMIT_REQUEST_BYTES - (4 << 10)
};

static const char usage[] =
    "Usage: pcd [OPTIONS]\n"
    "\n"
    "The privileged half of the pcd profiler. `pcctl` is its client.\n"
    "\n"
    "  --config FILE              (default: " DEFAULT_CONFIG ", if it exists)\n"
    "  --check-config             check the config, and exit\n"
    "  --listen ADDRESS           unix://PATH, tcp://HOST:PORT or tcp+plain://HOST:PORT;\n"
    "                             repeatable (default: the config's, and the sockets that\n"
    "                             systemd passes; else " WIRE_DEFAULT_ADDRESS ")\n"
    "  --listen-self unix://PATH  a socket on which each container may profile itself\n"
    "  --docker-host unix://PATH  the container engine (default: DOCKER_HOST, else the\n"
    "                             usual Docker, Podman, CRI-O and containerd sockets)\n"
    "  --stdio                    serve one request on standard input and output\n"
    "  --version                  print the version\n"
    "  -h, --help                 print this help\n";

static bool set(struct settings *settings, int option, const char *word, struct error *err)
{
    const char *hint = "`pcd --help` lists the options";
    switch (option) {
    case 'c':
        settings->config_path = optarg;
        return true;
    case 'k':
        return settings->only_checks = true;
    case 'l':
        g_ptr_array_add(settings->addresses, optarg);
        return address_parse(optarg, &(struct address){0}, err);
    case 'f':
        settings->self_address = optarg;
        return io_unix_address(optarg, &(struct sockaddr_un){0}, err);
    case 'd':
        settings->docker_host = optarg;
        return io_unix_address(optarg, &(struct sockaddr_un){0}, err) ||
               error_hint(err, "pcd must run beside its engine; `pcctl --host` reaches it there");
    case 's':
        return settings->stdio = true;
    case 'v':
    case 'h':
        fputs(option == 'h' ? usage : "pcd " PCD_VERSION "\n", stdout);
        return settings->done = true;
    case ':':
        return error_set(err, ERROR_USAGE, 0, hint, "%s needs a value", word);
    default:
        return error_set(err, ERROR_USAGE, 0, hint, "unknown option %s", word);
    }
}

static bool parse(struct settings *settings, int argc, char **argv, struct error *err)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"check-config", no_argument, NULL, 'k'},
        {"listen", required_argument, NULL, 'l'},
        {"listen-self", required_argument, NULL, 'f'},
        {"docker-host", required_argument, NULL, 'd'},
        {"stdio", no_argument, NULL, 's'},
        {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
        if (!set(settings, option, argv[optind - 1], err))
            return false;
    if (optind < argc)
        return error_set(err, ERROR_USAGE, 0, "`pcd --help` lists the options",
                         "unexpected argument \"%s\"", argv[optind]);
    if (settings->stdio && (settings->addresses->len || settings->self_address))
        return error_set(err, ERROR_USAGE, 0, "give only one of them",
                         "--stdio and --listen exclude each other");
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
    g_free(settings);
}

static Ipc__Config *read_config(const struct settings *settings, struct error *err)
{
    const char *path = settings->config_path ? settings->config_path : DEFAULT_CONFIG;
    /* A private pcd has its caller's rights, and nothing to do with the service's config. */
    bool wants_file = settings->config_path || !settings->stdio;
    g_autoptr(FILE) file = wants_file ? fopen(path, "re") : NULL;
    if (!wants_file || file || (errno == ENOENT && !settings->config_path))
        return config_read(file, path, err);
    error_set(err, ERROR_FAILED, errno, "check the path, and who may read it", "cannot read %s",
              path);
    return NULL;
}

static ProtobufCBinaryData copy_of(ProtobufCBinaryData bytes)
{
    return (ProtobufCBinaryData){bytes.len, g_memdup2(bytes.data, bytes.len)};
}

/* A flag can name no certificate, so a tcp:// one takes the config's first. */
static bool add_flag_listener(Ipc__Config *config, const char *url, struct error *err)
{
    Ipc__Listen *added = config_add_listener(config, url, url);
    for (size_t i = 0; i < config->n_listeners && !added->cert_pem.len; i++) {
        if (g_strcmp0(g_uri_peek_scheme(url), "tcp") == 0) {
            added->cert_pem = copy_of(config->listeners[i]->cert_pem);
            added->key_pem = copy_of(config->listeners[i]->key_pem);
        }
    }
    return config_check_listener(config, added, err);
}

Ipc__Config *settings_load(const struct settings *settings, struct error *err)
{
    OWNED_MESSAGE(Ipc__Config) config = read_config(settings, err);
    if (!config)
        return NULL;
    if (settings->stdio) { /* these are for a pcd that stays */
        message_free(MOVE(config->recorder->scope));
        if (*config->metrics_address)
            *config->metrics_address = '\0';
    }
    size_t n_from_file = config->n_listeners;
    for (guint i = 0; i < settings->addresses->len; i++)
        if (!add_flag_listener(config, settings->addresses->pdata[i], err))
            return NULL;
    if (settings->self_address)
        config_add_listener(config, CONFIG_SELF_LISTENER, settings->self_address);

    size_t n_kept = 0;
    for (size_t i = 0; i < config->n_listeners; i++) {
        Ipc__Listen *listener = config->listeners[i];
        if (i < n_from_file &&
            (listener->is_self ? settings->self_address != NULL : settings->addresses->len > 0))
            message_free(listener);
        else
            config->listeners[n_kept++] = listener;
    }
    config->n_listeners = n_kept;
    if (protobuf_c_message_get_packed_size(&config->base) <= MAX_CONFIG_BYTES)
        return MOVE(config);
    error_set(err, ERROR_LIMIT, 0, "remove tokens, or let a glob or a label stand for a long scope",
              "the config, with its certificates, comes to more than %d KiB",
              MAX_CONFIG_BYTES >> 10);
    return NULL;
}
