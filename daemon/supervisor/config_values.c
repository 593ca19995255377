#include "supervisor/config_values.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "stream/address.h"
#include "stream/frame.h"

enum {
    MAX_PEM_BYTES = 32 << 10,
    SHA256_BYTES = 32,
    LEAST_FRAME_BYTES = 4 << 10,
    LEAST_STALL_S = 3, /* a worker sends once a second, and a file may take two */
    LEAST_STORE_BYTES = 64 << 10,
    LEAST_STORE_AGE_S = 5,
    MAX_CPUS = 8192,
    LEAST_WORKER_FILES = 64,
    LEAST_WORKER_MEMORY_BYTES = 256 << 20,
};

static bool is_not(struct config_value value, const char *what, const char *hint, struct error *err)
{
    return error_set(err, ERROR_MALFORMED, 0, hint, "\"%s\" is not %s", value.text, what);
}

bool config_read_address(void *field, struct config_value value, struct error *err)
{
    *(char **)field = g_strdup(value.text);
    return address_parse(value.text, &(struct address){0}, err);
}

bool config_read_unix_address(void *field, struct config_value value, struct error *err)
{
    *(char **)field = g_strdup(value.text);
    return io_unix_address(value.text, &(struct sockaddr_un){0}, err);
}

static bool add_term(Ipc__Scope *scope, const char *word, struct error *err)
{
    size_t kind_length = strcspn(word, ":");
    g_autofree char *kind = g_ascii_strdown(word, (gssize)kind_length);
    const char *rest = word + kind_length;
    bool takes_a_name = !strcmp(kind, "container") || !strcmp(kind, "namespace") ||
                        (!strcmp(kind, "label") && strchr(rest, '='));
    /* A list with commas would otherwise pass, and match nothing. */
    if (!(takes_a_name ? strlen(rest) > 1 : !strcmp(kind, "all") && !*rest) ||
        g_str_has_suffix(word, ",") || (strcmp(kind, "label") != 0 && strchr(word, ',')))
        return error_set(
            err, ERROR_MALFORMED, 0,
            "use all, container:GLOB, label:KEY=VALUE or namespace:NAME, with spaces between",
            "\"%s\" is not a scope", word);
    scope->terms = g_renew(char *, scope->terms, scope->n_terms + 1);
    scope->terms[scope->n_terms++] = g_strconcat(kind, rest, NULL);
    return true;
}

bool config_read_scope(void *field, struct config_value value, struct error *err)
{
    Ipc__Scope **scope = field;
    if (!*scope)
        ipc__scope__init(*scope = g_new(Ipc__Scope, 1));
    g_auto(GStrv) words = g_strsplit_set(value.text, " \t", -1);
    for (char **word = words; *word; word++)
        if (**word && !add_term(*scope, *word, err))
            return false;
    return true;
}

bool config_read_level(void *field, struct config_value value, struct error *err)
{
    static const char *const names[] = {[IPC__LEVEL__LEVEL_SAMPLE] = "sample",
                                        [IPC__LEVEL__LEVEL_TRACE] = "trace",
                                        [IPC__LEVEL__LEVEL_PROBE] = "probe"};
    for (Ipc__Level level = IPC__LEVEL__LEVEL_SAMPLE; level < COUNT_OF(names); level++) {
        if (g_ascii_strcasecmp(value.text, names[level]) == 0) {
            *(Ipc__Level *)field = level;
            return true;
        }
    }
    return is_not(value, "a level", "use sample, trace or probe", err);
}

bool config_read_file(void *field, struct config_value value, struct error *err)
{
    g_autofree char *path = g_canonicalize_filename(value.text, value.folder);
    struct stat file;
    if (stat(path, &file) == 0 && (!S_ISREG(file.st_mode) || file.st_size > MAX_PEM_BYTES))
        return is_not(value, "a file of at most 32 KiB", "name a PEM file", err);
    char *text = io_read_text_at(AT_FDCWD, path);
    if (!text)
        return error_set(err, ERROR_FAILED, errno,
                         "a relative path starts from the config's folder", "cannot read %s", path);
    *(ProtobufCBinaryData *)field = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    return true;
}

bool config_read_digest(void *field, struct config_value value, struct error *err)
{
    long size = 0;
    uint8_t digest[SHA256_BYTES];
    for (const char *at = value.text;
         size < SHA256_BYTES && g_ascii_isxdigit(at[0]) && g_ascii_isxdigit(at[1]); at += 2)
        digest[size++] = (uint8_t)(g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]));
    /* Not quoted back: it may be the token itself. */
    if (size != SHA256_BYTES || strlen(value.text) != 2 * sizeof digest)
        return error_set(err, ERROR_MALFORMED, 0, "`printf %s TOKEN | sha256sum` gives it",
                         "the value is not 64 hexadecimal digits");
    *(ProtobufCBinaryData *)field =
        (ProtobufCBinaryData){sizeof digest, g_memdup2(digest, sizeof digest)};
    return true;
}

bool config_read_count(void *field, struct config_value value, struct error *err)
{
    return text_to_number(value.text, 1, INT32_MAX, field) ||
           is_not(value, "a whole number above 0", "write it in digits alone, like 256", err);
}

bool config_read_file_count(void *field, struct config_value value, struct error *err)
{
    return text_to_number(value.text, LEAST_WORKER_FILES, INT32_MAX, field) ||
           is_not(value, "a whole number of at least 64", "write it in digits alone, like 16384",
                  err);
}

bool config_read_duration(void *field, struct config_value value, struct error *err)
{
    return (quantity_duration(value.text, field) && *(uint64_t *)field) ||
           is_not(value, "a duration above 0", "write it like 500ms or 5s", err);
}

bool config_read_memory(void *field, struct config_value value, struct error *err)
{
    return (quantity_bytes(value.text, field) && *(uint64_t *)field >= LEAST_WORKER_MEMORY_BYTES) ||
           is_not(value, "a size of at least 256M", "write it like 512M or 1G", err);
}

bool config_read_frame_size(void *field, struct config_value value, struct error *err)
{
    uint64_t *bytes = field;
    return (quantity_bytes(value.text, bytes) && *bytes >= LEAST_FRAME_BYTES &&
            *bytes <= FRAME_MAX_BYTES) ||
           is_not(value, "a size from 4K to 1M", "write it like 64K", err);
}

bool config_read_stall(void *field, struct config_value value, struct error *err)
{
    return (quantity_duration(value.text, field) &&
            *(uint64_t *)field >= LEAST_STALL_S * NS_PER_S) ||
           is_not(value, "a duration of at least 3s", "write it like 30s or 2m", err);
}

bool config_read_path(void *field, struct config_value value, struct error *err)
{
    if (*value.text == '~')
        return is_not(value, "a path that pcd can expand", "write it out, like /var/lib/pcd", err);
    *(char **)field = g_canonicalize_filename(value.text, value.folder);
    return true;
}

bool config_read_host_port(void *field, struct config_value value, struct error *err)
{
    char *url = *(char **)field = g_strconcat("tcp+plain://", value.text, NULL);
    const char *colon = strrchr(value.text, ':');
    return (colon && text_to_number(colon + 1, 1, UINT16_MAX, &(uint64_t){0}) &&
            address_parse(url, &(struct address){0}, err)) ||
           is_not(value, "HOST:PORT", "write it like 127.0.0.1:9447; 0.0.0.0 means all addresses",
                  err);
}

bool config_read_store_size(void *field, struct config_value value, struct error *err)
{
    return (quantity_bytes(value.text, field) && *(uint64_t *)field >= LEAST_STORE_BYTES) ||
           is_not(value, "a size of at least 64K", "write it like 500M or 1G", err);
}

bool config_read_store_age(void *field, struct config_value value, struct error *err)
{
    /* A bare 7 is far more likely to mean days than seconds. */
    return (quantity_duration(value.text, field) && g_ascii_isalpha(strchr(value.text, '\0')[-1]) &&
            *(uint64_t *)field >= LEAST_STORE_AGE_S * NS_PER_S) ||
           is_not(value, "a duration from 5s to a year, with its unit", "write it like 12h or 7d",
                  err);
}

bool config_read_wait(void *field, struct config_value value, struct error *err)
{
    return quantity_duration(value.text, field) ||
           is_not(value, "a duration", "write it like 0, 10s or 2m", err);
}

static bool read_decimal(const char *text, const char *suffix, double below, double *number)
{
    char *rest = NULL;
    *number = g_ascii_strtod(text, &rest);
    return rest == text + strspn(text, "0123456789.") && *number > 0 && *number < below &&
           (!*rest || strcmp(rest + (*rest == ' '), suffix) == 0);
}

bool config_read_cpus(void *field, struct config_value value, struct error *err)
{
    return read_decimal(value.text, "", MAX_CPUS, field) ||
           is_not(value, "a number of CPUs above 0", "write it like 0.8 or 2", err);
}

bool config_read_percent(void *field, struct config_value value, struct error *err)
{
    return read_decimal(value.text, "%", 100, field) ||
           is_not(value, "a percentage between 0 and 100", "write it like 25", err);
}
