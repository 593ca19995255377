#include "ipc/request.h"

#include "base/clock.h"
#include "ipc/bounds.h"
#include "ipc/match.h"
#include "stream/mode.h"

enum {
    SHORTEST_INTERVAL_MS = 10
};

size_t request_count(const Pcd__RecordRequest *request, Pcd__Selector__Kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < request->n_targets; i++)
        count += request->targets[i]->kind == kind;
    return count;
}

static bool check_fields(const ProtobufCMessage *message, struct error *err)
{
    return !message->n_unknown_fields ||
           error_set(err, ERROR_UNSUPPORTED, 0, "pcd may be older than its client: upgrade it",
                     "this pcd does not know field %u of %s", message->unknown_fields[0].tag,
                     message->descriptor->name);
}

static bool check_selector(const Pcd__Selector *selector, struct error *err)
{
    switch (selector->kind) {
    case PCD__SELECTOR__KIND__ALL:
    case PCD__SELECTOR__KIND__SELF:
        return true;
    case PCD__SELECTOR__KIND__CONTAINER_OF:
    case PCD__SELECTOR__KIND__PID:
    case PCD__SELECTOR__KIND__TID:
        return (selector->pid && selector->pid <= INT32_MAX) ||
               error_set(err, ERROR_USAGE, 0, "PIDs start at 1", "%u is not a PID", selector->pid);
    case PCD__SELECTOR__KIND__CONTAINER:
    case PCD__SELECTOR__KIND__LABEL:
    case PCD__SELECTOR__KIND__SERVICE:
    case PCD__SELECTOR__KIND__POD:
    case PCD__SELECTOR__KIND__CGROUP:
    case PCD__SELECTOR__KIND__UNIT:
    case PCD__SELECTOR__KIND__COMMAND:
        return *selector->text || error_set(err, ERROR_USAGE, 0, "`pcctl ps` lists the containers",
                                            "a target's name is empty");
    default:
        return error_set(err, ERROR_UNSUPPORTED, 0, "pcd may be older than its client: upgrade it",
                         "this pcd does not know targets of kind %d", (int)selector->kind);
    }
}

static bool check_targets(const ProtobufCMessage *request, Pcd__Selector *const *targets,
                          size_t n_targets, struct error *err)
{
    if (!n_targets)
        return error_set(err, ERROR_USAGE, 0, "name one, as with --container NAME",
                         "the request has no target");
    if (n_targets > LIMIT_SELECTORS ||
        protobuf_c_message_get_packed_size(request) > LIMIT_REQUEST_BYTES)
        return error_set(err, ERROR_LIMIT, 0, "select by --label, --service or --all",
                         "a request may name %d targets, in %d bytes", LIMIT_SELECTORS,
                         LIMIT_REQUEST_BYTES);
    for (size_t i = 0; i < n_targets; i++)
        if (!check_fields(&targets[i]->base, err) || !check_selector(targets[i], err))
            return false;
    return true;
}

static bool check_combination(const Pcd__RecordRequest *request, struct error *err)
{
    size_t n_containers = request_count(request, PCD__SELECTOR__KIND__CONTAINER);
    size_t n_commands = request_count(request, PCD__SELECTOR__KIND__COMMAND);
    size_t n_waitable = n_containers + request_count(request, PCD__SELECTOR__KIND__LABEL) +
                        request_count(request, PCD__SELECTOR__KIND__SERVICE) +
                        request_count(request, PCD__SELECTOR__KIND__POD) +
                        request_count(request, PCD__SELECTOR__KIND__ALL);
    if (request->container_pid &&
        n_containers + request_count(request, PCD__SELECTOR__KIND__SELF) != 1)
        return error_set(err, ERROR_USAGE, 0, "use --pid for a process as the host numbers it",
                         "--container-pid needs exactly one --container");
    if (n_commands && (n_commands > 1 || n_containers > 1 ||
                       request->n_targets > n_containers + 1 || request->container_pid))
        return error_set(err, ERROR_USAGE, 0, "keep at most one --container, for it to run in",
                         "a command cannot be combined with other targets");
    if (request->wait && (n_waitable < request->n_targets || request->container_pid))
        return error_set(err, ERROR_USAGE, 0,
                         "use it with --container, --label, --service, --pod or --all",
                         "--wait is for whole containers that the engine starts");
    return true;
}

static bool check_sampling(const Pcd__RecordRequest *request, struct error *err)
{
    if (request->frequency_hz && request->period)
        return error_set(err, ERROR_USAGE, 0, "give only one of -F and --period",
                         "a frequency and a period contradict each other");
    if (request->period > INT64_MAX || request->duration_ns > INT64_MAX)
        return error_set(err, ERROR_USAGE, 0, "use a smaller one",
                         "the period or the duration is out of range");
    if (request->segment_ns &&
        (request->segment_ns < NS_PER_S || request->segment_ns > LIMIT_SEGMENT_S * NS_PER_S))
        return error_set(err, ERROR_USAGE, 0, "use from 1 s to 60 s",
                         "the segment length is out of range");
    return true;
}

static bool check_capture(const Pcd__RecordRequest *request, struct error *err)
{
    bool copies = g_str_equal(request->capture, "copy");
    if (*request->capture && !copies && !g_str_equal(request->capture, "bpf"))
        return error_set(err, ERROR_UNSUPPORTED, 0, "use bpf or copy",
                         "this pcd has no back end \"%s\"", request->capture);
    if (request->stack_bytes &&
        (request->stack_bytes < WIRE_MIN_STACK_BYTES ||
         request->stack_bytes > (copies ? WIRE_MAX_COPY_BYTES : WIRE_MAX_STACK_BYTES)))
        return error_set(err, ERROR_USAGE, 0, "use from 64 to 65528, or with bpf up to 1M",
                         "the kernel cannot copy %u bytes of stack", request->stack_bytes);
    return true;
}

static bool check_mode(const Pcd__RecordRequest *request, struct error *err)
{
    if (!mode_by_name(request->mode))
        return error_set(err, ERROR_UNSUPPORTED, 0, "pcd may be older than its client: upgrade it",
                         "this pcd has no mode \"%s\"", request->mode);
    if (strlen(request->function) > LIMIT_FUNCTION_BYTES)
        return error_set(err, ERROR_USAGE, 0, "give its name without the parameters",
                         "the function's name is over %d bytes long", LIMIT_FUNCTION_BYTES);
    return mode_check_request(request, err);
}

static bool check_counting(const Pcd__Counting *counting, struct error *err)
{
    if (counting->interval_ns && (counting->interval_ns < SHORTEST_INTERVAL_MS * NS_PER_MS ||
                                  counting->interval_ns > INT64_MAX))
        return error_set(err, ERROR_USAGE, 0, "use 10ms or more", "the interval is out of range");
    return check_fields(&counting->base, err);
}

bool request_takes_samples(const Pcd__RecordRequest *request)
{
    return !request->counting || request->counting->with_samples;
}

bool request_check_empty(const ProtobufCMessage *request, struct error *err)
{
    return check_fields(request, err);
}

bool request_check_record(const Pcd__RecordRequest *request, struct error *err)
{
    if (request->command)
        return error_set(err, ERROR_UNSUPPORTED, 0, "`pcctl agent` runs them",
                         "pcd runs no commands");
    return check_fields(&request->base, err) &&
           check_targets(&request->base, request->targets, request->n_targets, err) &&
           check_combination(request, err) && check_sampling(request, err) &&
           check_capture(request, err) && check_mode(request, err) &&
           (!request->counting || check_counting(request->counting, err));
}

bool request_check_recall(const Pcd__RecallRequest *request, struct error *err)
{
    if (!check_fields(&request->base, err) ||
        !check_targets(&request->base, request->targets, request->n_targets, err))
        return false;
    for (size_t i = 0; i < request->n_targets; i++) {
        const Pcd__Selector *selector = request->targets[i];
        if (selector->kind != PCD__SELECTOR__KIND__CONTAINER &&
            selector->kind != PCD__SELECTOR__KIND__SELF && !match_flag(selector))
            return error_set(err, ERROR_USAGE, 0,
                             "use --container, --label, --service, --pod, --all or --self",
                             "the flight recorder keeps whole containers only");
    }
    return request->history_steps <= LIMIT_HISTORY_STEPS ||
           error_set(err, ERROR_USAGE, 0, "ask for fewer", "a history has at most %d steps",
                     LIMIT_HISTORY_STEPS);
}
