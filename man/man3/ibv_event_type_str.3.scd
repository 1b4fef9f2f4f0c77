ibv_event_type_str(3)

# NAME

ibv_event_type_str, ibv_node_type_str, ibv_port_state_str, ibv_wr_opcode_str - name an enumerator

# SYNOPSIS

```
#include <infiniband/verbs.h>

const char *ibv_event_type_str(enum ibv_event_type event);
const char *ibv_node_type_str(enum ibv_node_type node_type);
const char *ibv_port_state_str(enum ibv_port_state port_state);
const char *ibv_wr_opcode_str(enum ibv_wr_opcode opcode);
```

# DESCRIPTION

Each call gives a short English name for its argument, such as "port error",
"iWARP NIC", "active" or "rdma-write". The names are the ones that rdma-core
gives, since scripts parse them, and do not depend on the locale.

*ibv_wr_opcode_str*() is exported only at a private symbol version, so a program
that calls it loads with no release of rdma-core but 65.

# RETURN VALUE

A constant string, never NULL. It is "unknown" for a value that has no name.

# ERRORS

None.

# SEE ALSO

*ibv_get_async_event*(3), *ibv_query_port*(3), *ibv_wc_status_str*(3),
*verbena_last_error*(3)
