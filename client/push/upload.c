#include "push/upload.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/pem.h>

#include "base/clock.h"
#include "base/io.h"
#include "push/header_file.h"
#include "push/tidings.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    TIMEOUT_S = 30,
    MAX_RETRY_AFTER_S = 3600,
    MAX_ANSWER_BYTES = 64 << 10,
    MAX_QUOTE_BYTES = 240,
};

struct upload {
    const struct protocol *protocol;
    GPtrArray *secrets; /* or NULL */
    struct parcel *parcel;
    CURL *handle;
    struct curl_slist *headers;
    GString *answer;
    char failure[CURL_ERROR_SIZE];
};

static bool is_loopback(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : "";
    struct in_addr address;
    return g_str_equal(host, "localhost") || g_str_equal(host, "::1") ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

static bool check_ca_file(const char *path, struct error *err)
{
    const char *hint = "give --url-ca the certificate of the store, or of its issuer, as PEM";
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return error_set(err, ERROR_FAILED, errno, hint, "cannot read %s", path);
    /* libcurl opens it again for each connection. */
    X509 *first =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? PEM_read_X509(file, NULL, NULL, NULL) : NULL;
    bool has_one = first;
    X509_free(first);
    return has_one ||
           error_set(err, ERROR_USAGE, 0, hint, "%s is not a file with a certificate", path);
}

bool upload_route_open(struct upload_route *route, struct error *err)
{
    bool is_plain = g_str_has_prefix(route->url, "http:");
    if (route->ca_file && is_plain)
        return error_set(err, ERROR_USAGE, 0, "begin --url with https://",
                         "--url-ca is of no use without TLS");
    if (route->ca_file && !check_ca_file(route->ca_file, err))
        return false;
    if (route->header_file && !(route->headers = header_file_read(route->header_file, err)))
        return false;
    if (route->headers && is_plain && !is_loopback(route->url)) {
        struct error warning;
        error_set(&warning, ERROR_FAILED, 0, "use https:// if they hold a secret",
                  "the headers of %s travel unencrypted", route->header_file);
        tidings_warn("plain", &warning);
    }
    return true;
}

void upload_route_close(struct upload_route *route)
{
    if (route->headers)
        g_ptr_array_unref(MOVE(route->headers));
}

void upload_route_refresh(struct upload_route *route)
{
    if (!route->header_file || !g_file_test(route->header_file, G_FILE_TEST_IS_REGULAR))
        return; /* a pipe can be read only once */
    struct error err;
    GPtrArray *headers = header_file_read(route->header_file, &err);
    if (!headers) {
        tidings_warn("headers", &err);
        return;
    }
    upload_route_close(route);
    route->headers = headers;
}

static size_t on_answer(const char *bytes, size_t width, size_t count, void *context)
{
    GString *answer = context;
    size_t kept = MIN(width * count, MAX_ANSWER_BYTES - answer->len);
    g_string_append_len(answer, bytes, (gssize)kept);
    return kept; /* anything less than all ends the transfer */
}

static void add_header(struct upload *upload, const char *line)
{
    if (!(upload->headers = libcurl.slist_append(upload->headers, line)))
        g_error("out of memory");
}

#define SET(option, value) libcurl.easy_setopt(upload->handle, CURLOPT_##option, value)

/* libcurl checks the certificate and its name, and follows no redirect, unless told otherwise. */
struct upload *upload_new(const struct upload_route *route, struct parcel *parcel)
{
    struct upload *upload = g_new0(struct upload, 1);
    upload->protocol = route->protocol;
    upload->secrets = route->headers ? g_ptr_array_ref(route->headers) : NULL;
    upload->parcel = parcel;
    upload->answer = g_string_new(NULL);
    if (!(upload->handle = libcurl.easy_init()))
        g_error("out of memory");
    add_header(upload, "Expect:");
    for (const char *const *line = route->protocol->headers; *line; line++)
        add_header(upload, *line);
    for (guint i = 0; route->headers && i < route->headers->len; i++)
        add_header(upload, route->headers->pdata[i]);

    g_autofree char *url =
        g_strconcat(route->url, parcel->query->len ? "?" : "", parcel->query->str, NULL);
    SET(URL, url);
    SET(HTTPHEADER, upload->headers);
    SET(USERAGENT, "pcctl/" PCD_VERSION);
    SET(POSTFIELDSIZE_LARGE, (curl_off_t)parcel->body->len);
    SET(POSTFIELDS, parcel->body->str);
    SET(WRITEFUNCTION, on_answer);
    SET(WRITEDATA, upload->answer);
    SET(ERRORBUFFER, upload->failure);
    SET(NOSIGNAL, 1L);
    SET(CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    SET(TIMEOUT, (long)TIMEOUT_S);
    SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (is_loopback(route->url))
        SET(NOPROXY, "*");
    if (route->ca_file) {
        SET(CAINFO, route->ca_file);
        SET(CAPATH, NULL);
    }
    return upload;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    libcurl.easy_cleanup(upload->handle);
    libcurl.slist_free_all(upload->headers);
    if (upload->secrets)
        g_ptr_array_unref(upload->secrets);
    parcel_free(upload->parcel);
    g_string_free(upload->answer, true);
    g_free(upload);
}

CURL *upload_handle(const struct upload *upload)
{
    return upload->handle;
}

/* The first row that holds a status counts. */
static const struct meaning {
    long least, most;
    enum upload_outcome outcome;
    const char *hint;
} meanings[] = {
    {200, 299, UPLOAD_TAKEN, NULL},
    {300, 399, UPLOAD_POSTPONED, "redirects are not followed: give --url the final address"},
    {401, 401, UPLOAD_UNAUTHORIZED, "put what the store asks for in --header-file"},
    {403, 403, UPLOAD_UNAUTHORIZED, "check the credentials in --header-file"},
    {404, 405, UPLOAD_POSTPONED, "check --url and --protocol"},
    {407, 408, UPLOAD_POSTPONED, NULL},
    {413, 413, UPLOAD_REJECTED, "lower --interval or -F, or raise the store's limit"},
    {415, 415, UPLOAD_POSTPONED, "check --url and --protocol"},
    {421, 421, UPLOAD_POSTPONED, NULL},
    {425, 426, UPLOAD_POSTPONED, NULL},
    {429, 429, UPLOAD_POSTPONED, "if it lasts, raise --interval or the store's limit"},
    {400, 499, UPLOAD_REJECTED, NULL},
    {503, 503, UPLOAD_POSTPONED, NULL},
    {0, LONG_MAX, UPLOAD_DOUBTFUL, NULL},
};

static struct upload_result judge_silence(const struct upload *upload, CURLcode code)
{
    curl_off_t sent_bytes = 0;
    libcurl.easy_getinfo(upload->handle, CURLINFO_SIZE_UPLOAD_T, &sent_bytes);
    struct upload_result result = {.outcome = sent_bytes ? UPLOAD_DOUBTFUL : UPLOAD_POSTPONED};
    const char *hint = NULL;
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        hint = "--url-ca names a certificate to trust, which must bear the name in --url";
    else if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST)
        hint = "check --url, and that the store is running";
    error_set(&result.why, ERROR_FAILED, 0, hint, "%s: %s",
              sent_bytes ? "the store did not answer" : "cannot reach the store",
              *upload->failure ? upload->failure : libcurl.easy_strerror(code));
    return result;
}

/* A server may repeat the headers that it was sent. */
static GString *quote(const struct upload *upload, const char *said)
{
    GString *text = g_string_new(said);
    header_file_redact(upload->secrets, text);
    g_string_truncate(text, MAX_QUOTE_BYTES);
    g_strstrip(g_strdelimit(text->str, "\r\n\t", ' '));
    return g_string_truncate(text, strlen(text->str));
}

struct upload_result upload_judge(const struct upload *upload, CURLcode code)
{
    long status = 0;
    libcurl.easy_getinfo(upload->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) /* a status stands even if the rest of the answer failed */
        return judge_silence(upload, code);
    const struct meaning *meaning = meanings;
    while (status < meaning->least || status > meaning->most)
        meaning++;
    curl_off_t after_s = 0;
    libcurl.easy_getinfo(upload->handle, CURLINFO_RETRY_AFTER, &after_s);
    struct upload_result result = {.outcome = meaning->outcome,
                                   .status = status,
                                   .retry_after_ns =
                                       (uint64_t)CLAMP(after_s, 0, MAX_RETRY_AFTER_S) * NS_PER_S};

    bool is_success = meaning->outcome == UPLOAD_TAKEN;
    struct receipt receipt = upload->protocol->read_answer
                                 ? upload->protocol->read_answer(is_success, upload->answer)
                                 : (struct receipt){0};
    g_autofree char *message = receipt.message;
    g_autoptr(GString) said = quote(upload, message      ? message
                                            : is_success ? ""
                                                         : upload->answer->str);
    if (receipt.rejects)
        result.outcome = UPLOAD_REJECTED;
    if (result.outcome != UPLOAD_TAKEN || said->len)
        error_set(&result.why, ERROR_FAILED, 0, meaning->hint, "the store answered %ld%s%s", status,
                  said->len ? ": " : "", said->str);

    char *type = NULL;
    libcurl.easy_getinfo(upload->handle, CURLINFO_CONTENT_TYPE, &type);
    if (is_success && upload->answer->len && type && g_str_has_prefix(type, "text/html"))
        error_set(&result.why, ERROR_FAILED, 0, "check --url, and that the profiles arrive",
                  "the answer is a web page, so this may not be a profile store");
    return result;
}
