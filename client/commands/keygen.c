/* keygen.c: `pcctl keygen`, which writes what a pcd needs to serve on TCP. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "commands/command.h"
#include "commands/credentials.h"
#include "stream/address.h"
#include "stream/wire.h"

#define USAGE_HINT "write it like `pcctl keygen /etc/pcd --name node1.example.com`"

struct keygen {
    const char *name;
    const char *listen;
};

struct new_file {
    const char *name;
    mode_t mode;
    const char *text;
};

static bool set_name(void *keygen, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     struct error *err)
{
    const char **name = &((struct keygen *)keygen)->name;
    if (*name)
        return error_set(err, ERROR_USAGE, 0, "a certificate is made for one name",
                         "--name was given twice");
    *name = value;
    return true;
}

static bool set_listen(void *keygen, G_GNUC_UNUSED const struct flag *flag, const char *value,
                       struct error *err)
{
    ((struct keygen *)keygen)->listen = value;
    struct address address;
    return address_parse(value, &address, err) &&
           (address.kind != ADDRESS_UNIX ||
            error_set(err, ERROR_USAGE, 0, "give --listen as tcp://HOST:PORT",
                      "a Unix socket needs no certificate or token"));
}

static const struct flag flags[] = {
    {"name", 0, "HOST", "the DNS name or IP address that clients will use", set_name, 0},
    {"listen", 0, "ADDRESS", "where pcd will listen (default: tcp://HOST:7447)", set_listen, 0},
    {0},
};

static char *url_of(const struct address *address, const char *host)
{
    return g_uri_join(G_URI_FLAGS_NONE, address->kind == ADDRESS_TLS ? "tcp" : "tcp+plain", NULL,
                      host, address->port, "", NULL, NULL);
}

/* "default" is the FileDescriptorName of pcd.socket, so this also works under systemd. */
static char *config_text(const struct address *address, const struct credentials *credentials)
{
    g_autofree char *url = url_of(address, address->host);
    return g_strdup_printf("# `man pcd` lists the keys, and `pcd --check-config` checks them.\n\n"
                           "[listen default]\n"
                           "address = " WIRE_DEFAULT_ADDRESS "\n\n"
                           "[listen remote]\n"
                           "address = %s\n%s\n"
                           "[token first]\n"
                           "sha256 = %s\n"
                           "scope = all\n"
                           "level = trace\n",
                           url,
                           address->kind == ADDRESS_TLS ? "cert = cert.pem\nkey = key.pem\n" : "",
                           credentials->token_sha256);
}

static bool write_new(const char *folder, const struct new_file *file, GPtrArray *made,
                      struct error *err)
{
    g_autofree char *path = g_build_filename(folder, file->name, NULL);
    OWNED_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode);
    if (fd < 0 && errno == EEXIST)
        return error_set(err, ERROR_FAILED, 0, "name another folder, or move that file away",
                         "%s exists, and keygen never overwrites", path);
    if (fd >= 0)
        g_ptr_array_add(made, g_strdup(path));
    return (fd >= 0 && io_write_all(fd, file->text, strlen(file->text)) && fsync(fd) == 0) ||
           error_set(err, ERROR_FAILED, errno, "name a folder that you may write to, with room",
                     "cannot write %s", path);
}

/* Parents first. `made` gets those that were missing. */
static bool make_folder(const char *folder, GPtrArray *made, struct error *err)
{
    for (size_t length = 1; length <= strlen(folder); length++) {
        if (folder[length] && folder[length] != '/')
            continue;
        g_autofree char *part = g_strndup(folder, length);
        if (mkdir(part, 0755) == 0)
            g_ptr_array_add(made, MOVE(part));
        else if (errno != EEXIST)
            return error_set(err, ERROR_FAILED, errno, "name a folder that you may write to",
                             "cannot make %s", part);
    }
    return true;
}

static bool write_all_or_none(const char *folder, const struct new_file *files, size_t n_files,
                              struct error *err)
{
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    bool ok = make_folder(folder, made, err);
    for (size_t i = 0; ok && i < n_files; i++)
        ok = write_new(folder, &files[i], made, err);
    for (guint i = made->len; !ok && i-- > 0;)
        remove(made->pdata[i]);
    return ok;
}

static void say_what_next(const char *folder, const char *host, const struct address *address)
{
    g_autofree char *config = g_build_filename(folder, "pcd.conf", NULL);
    g_autofree char *url = url_of(address, host);
    fprintf(stderr,
            "Wrote cert.pem, key.pem, token and pcd.conf in %s\n\n"
            "On %s, keep pcd.conf, cert.pem and key.pem together, and run\n"
            "  pcd --config %s\n\n"
            "On each client, copy %s to ~/.config/pcd/hosts/%s/ and run\n"
            "  pcctl --host %s ps\n\n"
            "The token may profile everything on that host, until its scope in pcd.conf is "
            "narrowed.\n",
            folder, host, config, address->kind == ADDRESS_TLS ? "cert.pem and token" : "token",
            host, url);
}

static bool generate(const struct keygen *keygen, char **operands, struct error *err)
{
    const char *folder = operands[0];
    if (!folder || !*folder || !keygen->name)
        return error_set(err, ERROR_USAGE, 0, USAGE_HINT, "keygen needs a folder and --name");
    if (operands[1])
        return error_set(err, ERROR_USAGE, 0, USAGE_HINT, "unexpected argument \"%s\"",
                         operands[1]);
    OWNED(credentials) credentials = credentials_new(keygen->name, err);
    if (!credentials)
        return false;
    g_autofree char *own_url =
        g_uri_join(G_URI_FLAGS_NONE, "tcp", NULL, keygen->name, -1, "", NULL, NULL);
    struct address address;
    if (!address_parse(keygen->listen ? keygen->listen : own_url, &address, err))
        return false;

    g_autofree char *token = g_strconcat(credentials->token, "\n", NULL);
    g_autofree char *config = config_text(&address, credentials);
    const struct new_file files[] = {
        {"cert.pem", 0644, credentials->cert_pem},
        {"key.pem", 0600, credentials->key_pem},
        {"token", 0600, token},
        {"pcd.conf", 0644, config},
    };
    if (!write_all_or_none(folder, files, COUNT_OF(files), err))
        return false;
    say_what_next(folder, keygen->name, &address);
    return true;
}

int command_keygen(struct command_line *line, struct error *err)
{
    struct keygen keygen = {0};
    const struct flag_group groups[] = {{"Listener", flags, &keygen}, {0}};
    if (options_parse(line, groups, err) &&
        (line->wants_help || generate(&keygen, line->operands, err)))
        return EXIT_DONE;
    return exit_status_of(err);
}
