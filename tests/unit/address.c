#include "unit.h"

#include "stream/address.h"

static struct address parsed(const char *url)
{
    struct address address;
    struct error err;
    assert_true(address_parse(url, &address, &err));
    return address;
}

TEST(tcp_is_tls_unless_it_is_spelt_plain)
{
    assert_int_equal(parsed("tcp://node1:1").kind, ADDRESS_TLS);
    assert_int_equal(parsed("TCP://node1:1").kind, ADDRESS_TLS);
    assert_int_equal(parsed("tcp+plain://node1:1").kind, ADDRESS_PLAIN_TCP);
    assert_int_equal(parsed("unix:///run/x").kind, ADDRESS_UNIX);
}

TEST(port_has_a_default_and_an_ipv6_host_loses_its_brackets)
{
    assert_int_equal(parsed("tcp://node1").port, 7447);
    struct address address = parsed("tcp://[::1]:65535/");
    assert_text(address.host, "::1");
    assert_int_equal(address.port, 65535);
}

TEST(part_that_would_be_ignored_is_refused)
{
    static const char *const urls[] = {
        "",          "node1:7447",    "http://node1", "tcp://",       "tcp://:1",
        "tcp://a:0", "tcp://a:x",     "tcp://me@a",   "tcp://a/path", "tcp://a?b",
        "tcp://a#b", "tcp://a:65536", "unix://",      "tcp://::1",    "tcp://a b",
    };
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        struct error err;
        if (address_parse(urls[i], &(struct address){0}, &err))
            fail_msg("\"%s\" was accepted", urls[i]);
    }
}
