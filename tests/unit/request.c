#include "unit.h"

#include "base/clock.h"
#include "ipc/bounds.h"
#include "ipc/request.h"
#include "stream/message.h"

enum {
    ACCEPTED = -1
};

#define SELECTOR(which, words, number)                                                             \
    (&(Pcd__Selector){.base = PROTOBUF_C_MESSAGE_INIT(&pcd__selector__descriptor),                 \
                      .kind = PCD__SELECTOR__KIND__##which,                                        \
                      .text = (words),                                                             \
                      .pid = (number)})
#define WEB SELECTOR(CONTAINER, "web", 0)

/* ACCEPTED, or the kind of error, for a request with `n` copies of the selector. */
#define VERDICT(selector, n, ...)                                                                  \
    verdict(selector, n, (Pcd__RecordRequest){.event = "", __VA_ARGS__})

static int verdict(Pcd__Selector *selector, size_t n, Pcd__RecordRequest request)
{
    Pcd__Selector *targets[LIMIT_SELECTORS + 1];
    for (size_t i = 0; i < n; i++)
        targets[i] = selector;
    request.base.descriptor = &pcd__record_request__descriptor;
    request.capture = request.capture ? request.capture : "";
    request.mode = request.mode ? request.mode : "";
    request.function = request.function ? request.function : "";
    request.targets = targets;
    request.n_targets = n;
    struct error err;
    return request_check_record(&request, &err) ? ACCEPTED : (int)err.kind;
}

TEST(request_needs_a_target_and_may_not_have_too_many)
{
    assert_int_equal(VERDICT(WEB, 0, ), ERROR_USAGE);
    assert_int_equal(VERDICT(WEB, LIMIT_SELECTORS, ), ACCEPTED);
    assert_int_equal(VERDICT(WEB, LIMIT_SELECTORS + 1, ), ERROR_LIMIT);
    g_autofree char *huge = g_strnfill(LIMIT_REQUEST_BYTES, 'x');
    assert_int_equal(VERDICT(SELECTOR(LABEL, huge, 0), 1, ), ERROR_LIMIT);
}

TEST(pid_that_perf_would_read_as_self_or_everyone_is_refused)
{
    assert_int_equal(VERDICT(SELECTOR(PID, "", 1), 1, ), ACCEPTED);
    assert_int_equal(VERDICT(SELECTOR(PID, "", 0), 1, ), ERROR_USAGE);
    assert_int_equal(VERDICT(SELECTOR(TID, "", UINT32_MAX), 1, ), ERROR_USAGE);
}

TEST(selector_needs_a_kind_and_a_name)
{
    assert_int_equal(VERDICT(SELECTOR(NONE, "web", 0), 1, ), ERROR_UNSUPPORTED);
    assert_int_equal(VERDICT(SELECTOR(CONTAINER, "", 0), 1, ), ERROR_USAGE);
}

TEST(container_pid_needs_exactly_one_container)
{
    assert_int_equal(VERDICT(WEB, 1, .container_pid = 1), ACCEPTED);
    assert_int_equal(VERDICT(WEB, 2, .container_pid = 1), ERROR_USAGE);
    assert_int_equal(VERDICT(SELECTOR(ALL, "", 0), 1, .container_pid = 1), ERROR_USAGE);
}

TEST(sampling_is_accepted_up_to_its_limits_and_no_further)
{
    assert_int_equal(VERDICT(WEB, 1, .frequency_hz = 99, .period = 1), ERROR_USAGE);
    assert_int_equal(VERDICT(WEB, 1, .period = UINT64_C(1) << 63), ERROR_USAGE);
    assert_int_equal(VERDICT(WEB, 1, .stack_bytes = 65528), ACCEPTED);
    assert_int_equal(VERDICT(WEB, 1, .stack_bytes = 65529, .capture = "copy"), ERROR_USAGE);
    assert_int_equal(VERDICT(WEB, 1, .stack_bytes = 1 << 20), ACCEPTED);
    assert_int_equal(VERDICT(WEB, 1, .stack_bytes = (1 << 20) + 1), ERROR_USAGE);
    assert_int_equal(VERDICT(WEB, 1, .capture = "lbr"), ERROR_UNSUPPORTED);
    assert_int_equal(VERDICT(WEB, 1, .stack_bytes = 63), ERROR_USAGE);
    assert_int_equal(VERDICT(WEB, 1, .segment_ns = 60 * NS_PER_S), ACCEPTED);
    assert_int_equal(VERDICT(WEB, 1, .segment_ns = NS_PER_S - 1), ERROR_USAGE);
}

TEST(field_from_a_newer_client_is_refused_not_ignored)
{
    /* The target ALL, and field 100: once in the request, and once in its selector. */
    static const uint8_t requests[][7] = {{0x0a, 2, 0x08, 4, 0xa0, 0x06, 1},
                                          {0x0a, 5, 0x08, 4, 0xa0, 0x06, 1}};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct error err;
        OWNED_MESSAGE(Pcd__RecordRequest) request =
            message_unpack(&pcd__record_request__descriptor, requests[i], sizeof requests[i], &err);
        assert_false(request_check_record(request, &err));
        assert_non_null(strstr(err.cause, "field 100"));
    }
}

TEST(mode_must_be_known_and_only_latency_has_a_function)
{
    g_autofree char *endless = g_strnfill(LIMIT_FUNCTION_BYTES + 1, 'f');
    assert_int_equal(VERDICT(WEB, 1, .mode = "wall"), ACCEPTED);
    assert_int_equal(VERDICT(WEB, 1, .mode = "gpu"), ERROR_UNSUPPORTED);
    assert_int_equal(VERDICT(WEB, 1, .mode = "wall", .function = "f"), ERROR_USAGE);
    assert_int_equal(VERDICT(WEB, 1, .mode = "latency", .function = "f"), ACCEPTED);
    assert_int_equal(VERDICT(WEB, 1, .mode = "latency", .function = endless), ERROR_USAGE);
}
