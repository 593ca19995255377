/* config_values.h: the kinds of value in pcd.conf. Each reader fills one field of an Ipc__Config,
 * with memory for message_free. */
#pragma once

#include "ipc/channel.h"

struct config_value {
    const char *text;
    const char *folder; /* that of the config file, from which relative paths start */
};

typedef bool config_value_fn(void *field, struct config_value value, struct error *err);

config_value_fn config_read_address, config_read_unix_address; /* char *, initially empty */
config_value_fn config_read_scope;                             /* Ipc__Scope *, added to */
config_value_fn config_read_level;                             /* Ipc__Level */
config_value_fn config_read_file, config_read_digest;          /* ProtobufCBinaryData */
config_value_fn config_read_count, config_read_file_count;     /* uint64_t */
config_value_fn config_read_duration, config_read_memory;      /* uint64_t */
config_value_fn config_read_frame_size, config_read_stall;     /* uint64_t */
config_value_fn config_read_path, config_read_host_port;       /* char *, initially empty */
config_value_fn config_read_store_size, config_read_store_age; /* uint64_t */
config_value_fn config_read_wait;                              /* uint64_t, which may be 0 */
config_value_fn config_read_cpus, config_read_percent;         /* double */
