/* request.h: whether a request is one that pcd may act on. The server asks, so that a bad one
 * never reaches root. The broker asks again, since it does not trust the server. */
#pragma once

#include "stream/wire.h"

/* For a request that has no fields. */
bool request_check_empty(const ProtobufCMessage *request, struct error *err);
bool request_check_record(const Pcd__RecordRequest *request, struct error *err);
bool request_check_recall(const Pcd__RecallRequest *request, struct error *err);

/* How many of its selectors are of this kind. */
size_t request_count(const Pcd__RecordRequest *request, Pcd__Selector__Kind kind);
bool request_takes_samples(const Pcd__RecordRequest *request);
