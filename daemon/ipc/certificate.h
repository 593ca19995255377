/* certificate.h: a listener's TLS identity. The supervisor tries it, and the server uses it. */
#pragma once

#include "ipc/channel.h"
#include "stream/duplex.h"

SSL_CTX *certificate_load(const Ipc__Listen *listener, struct error *err);
