#include "engine/cri_service.h"

#include "engine/grpc_call.h"

#define METHOD(name) "/runtime.v1.RuntimeService/" name

static void *ask(const struct sockaddr_un *address, const char *method,
                 const ProtobufCMessage *request, const ProtobufCMessageDescriptor *type,
                 struct error *err)
{
    OWNED(grpc_call) call = grpc_call_start(address, method, request, err);
    return call ? grpc_call_finish(call, type, err) : NULL;
}

static void *ask_list(const struct sockaddr_un *address, const char *method, const char *id,
                      const ProtobufCMessageDescriptor *type, struct error *err)
{
    Cri__Query__Filter filter = CRI__QUERY__FILTER__INIT;
    filter.id = (char *)id;
    Cri__Query query = CRI__QUERY__INIT;
    query.filter = id ? &filter : NULL;
    return ask(address, method, &query.base, type, err);
}

Cri__Version *cri_ask_version(const struct sockaddr_un *address, struct error *err)
{
    return ask(address, METHOD("Version"), NULL, &cri__version__descriptor, err);
}

Cri__Containers *cri_ask_containers(const struct sockaddr_un *address, const char *id,
                                    struct error *err)
{
    return ask_list(address, METHOD("ListContainers"), id, &cri__containers__descriptor, err);
}

Cri__Pods *cri_ask_pods(const struct sockaddr_un *address, const char *id, struct error *err)
{
    return ask_list(address, METHOD("ListPodSandbox"), id, &cri__pods__descriptor, err);
}

Cri__Details *cri_ask_details(const struct sockaddr_un *address, const char *id, bool with_pid,
                              struct error *err)
{
    Cri__Inquiry inquiry = CRI__INQUIRY__INIT;
    inquiry.id = (char *)id;
    inquiry.verbose = with_pid;
    OWNED_MESSAGE(Cri__Details) details =
        ask(address, METHOD("ContainerStatus"), &inquiry.base, &cri__details__descriptor, err);
    if (!details || details->status)
        return MOVE(details);
    error_set(err, ERROR_MALFORMED, 0, NULL, "its reply lacks the container's status");
    return NULL;
}
