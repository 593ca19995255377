#include "ipc/request.h"

#include "base/clock.h"
#include "ipc/bounds.h"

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
        return true;
    case PCD__SELECTOR__KIND__CONTAINER_OF:
    case PCD__SELECTOR__KIND__PID:
    case PCD__SELECTOR__KIND__TID:
        return (selector->pid && selector->pid <= INT32_MAX) ||
               error_set(err, ERROR_USAGE, 0, "PIDs start at 1", "%u is not a PID", selector->pid);
    case PCD__SELECTOR__KIND__CONTAINER:
    case PCD__SELECTOR__KIND__LABEL:
    case PCD__SELECTOR__KIND__SERVICE:
    case PCD__SELECTOR__KIND__CGROUP:
    case PCD__SELECTOR__KIND__UNIT:
        return *selector->text || error_set(err, ERROR_USAGE, 0, "`pcctl ps` lists the containers",
                                            "a target's name is empty");
    default:
        return error_set(err, ERROR_UNSUPPORTED, 0, "pcd may be older than its client: upgrade it",
                         "this pcd does not know targets of kind %d", (int)selector->kind);
    }
}

static bool check_targets(const Pcd__RecordRequest *request, struct error *err)
{
    if (!request->n_targets)
        return error_set(err, ERROR_USAGE, 0, "name one, as with --container NAME",
                         "the request has no target");
    if (request->n_targets > LIMIT_SELECTORS ||
        pcd__record_request__get_packed_size(request) > LIMIT_REQUEST_BYTES)
        return error_set(err, ERROR_LIMIT, 0, "select by --label, --service or --all",
                         "a request may name %d targets, in %d bytes", LIMIT_SELECTORS,
                         LIMIT_REQUEST_BYTES);
    size_t n_containers = 0;
    for (size_t i = 0; i < request->n_targets; i++) {
        if (!check_fields(&request->targets[i]->base, err) ||
            !check_selector(request->targets[i], err))
            return false;
        n_containers += request->targets[i]->kind == PCD__SELECTOR__KIND__CONTAINER;
    }
    if (request->container_pid && n_containers != 1)
        return error_set(err, ERROR_USAGE, 0, "use --pid for a process as the host numbers it",
                         "--container-pid needs exactly one --container");
    return true;
}

static bool check_sampling(const Pcd__RecordRequest *request, struct error *err)
{
    if (request->frequency_hz && request->period)
        return error_set(err, ERROR_USAGE, 0, "give only one of -F and --period",
                         "a frequency and a period contradict each other");
    if (request->frequency_hz > LIMIT_FREQUENCY_HZ) {
        error_set(err, ERROR_LIMIT, 0, NULL, "%u Hz is over pcd's limit of %d Hz",
                  request->frequency_hz, LIMIT_FREQUENCY_HZ);
        return error_hint(err, "use -F %d or less", LIMIT_FREQUENCY_HZ);
    }
    if (request->period > INT64_MAX || request->duration_ns > INT64_MAX)
        return error_set(err, ERROR_USAGE, 0, "use a smaller one",
                         "the period or the duration is out of range");
    if (request->stack_bytes && (request->stack_bytes < WIRE_MIN_STACK_BYTES ||
                                 request->stack_bytes > WIRE_MAX_STACK_BYTES))
        return error_set(err, ERROR_USAGE, 0, "use from 64 to 65528",
                         "the kernel cannot copy %u bytes of stack", request->stack_bytes);
    if (request->segment_ns &&
        (request->segment_ns < NS_PER_S || request->segment_ns > LIMIT_SEGMENT_S * NS_PER_S))
        return error_set(err, ERROR_USAGE, 0, "use from 1 s to 60 s",
                         "the segment length is out of range");
    return true;
}

bool request_check_list(const Pcd__ListRequest *request, struct error *err)
{
    return check_fields(&request->base, err);
}

bool request_check_record(const Pcd__RecordRequest *request, struct error *err)
{
    return check_fields(&request->base, err) && check_targets(request, err) &&
           check_sampling(request, err);
}
