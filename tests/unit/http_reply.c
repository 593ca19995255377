#include "unit.h"

#include "engine/http_reply.h"

#include <sys/socket.h>

/* Each read gives one of the two pieces, and the third finds the connection closed. */
static struct http_reply *reply_split_at(const char *text, size_t split)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    assert_true(io_write_all(ends[1], text, split));
    assert_true(io_write_all(ends[1], text + split, strlen(text) - split));
    close(ends[1]);
    return http_reply_new(ends[0]);
}

static const char chunked[] = "HTTP/1.1 404 Not Found\r\n"
                              "X-Empty:\r\n"
                              "Libpod-API-Version: 5.0\r\n"
                              "API-Version: 1.44\r\n"
                              "Transfer-Encoding: chunked\r\n"
                              "\r\n"
                              "3\r\n{\"m\r\n"
                              "b\r\nessage\":\"\"}\r\n"
                              "0\r\n\r\n";

TEST(chunked_reply_reads_the_same_wherever_it_is_split)
{
    for (size_t split = 0; split < strlen(chunked); split++) {
        OWNED(http_reply) reply = reply_split_at(chunked, split);
        struct error err;
        assert_true(http_reply_wait(reply, HTTP_BODY_DONE, &err));
        assert_int_equal(http_reply_status(reply), 404);
        assert_new_text(http_reply_header(reply, "libpod-api-version"), "5.0");
        assert_new_text(http_reply_header(reply, "api-version"), "1.44");
        assert_new_text(http_reply_header(reply, "server"), NULL);
        assert_string_equal(http_reply_body(reply)->str, "{\"message\":\"\"}");
    }
}

TEST(chunked_reply_cut_at_any_byte_fails)
{
    for (size_t size = 0; size < strlen(chunked); size++) {
        OWNED(http_reply) reply = http_reply_new(file_of(chunked, size));
        struct error err;
        assert_false(http_reply_wait(reply, HTTP_BODY_DONE, &err));
    }
}

TEST(body_with_no_length_ends_with_the_connection)
{
    OWNED(http_reply) reply = reply_split_at("HTTP/1.0 200 OK\r\n\r\nOK", 0);
    struct error err;
    assert_true(http_reply_wait(reply, HTTP_HEADERS_DONE, &err));
    assert_false(http_reply_is_done(reply));
    assert_true(http_reply_wait(reply, HTTP_BODY_DONE, &err));
    assert_string_equal(http_reply_body(reply)->str, "OK");
}

TEST(another_protocol_is_malformed)
{
    OWNED(http_reply) reply = reply_split_at("SSH-2.0-server\r\n", 0);
    struct error err;
    assert_false(http_reply_wait(reply, HTTP_HEADERS_DONE, &err));
    assert_int_equal(err.kind, ERROR_MALFORMED);
}
