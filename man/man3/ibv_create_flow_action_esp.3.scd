ibv_create_flow_action_esp(3)

# NAME

ibv_create_flow_action_esp, ibv_modify_flow_action_esp, ibv_destroy_flow_action - IPsec offload for a flow

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_flow_action *
ibv_create_flow_action_esp(struct ibv_context *context,
                           struct ibv_flow_action_esp_attr *attr);
int
ibv_modify_flow_action_esp(struct ibv_flow_action *action,
                           struct ibv_flow_action_esp_attr *attr);
int ibv_destroy_flow_action(struct ibv_flow_action *action);
```

# DESCRIPTION

An ESP action would have an adapter encrypt or decrypt the packets of a flow,
with the keys and the replay window in _attr_. Verbena has no such actions. The
calls exist so that a program which tries them can build, load and fall back.

# RETURN VALUE

*ibv_create_flow_action_esp*() returns NULL with _errno_ set. The others return
an errno value.

# ERRORS

*EOPNOTSUPP*
	Always. *ibv_create_flow*(3) gives it too, for a rule with
	*IBV_FLOW_SPEC_ACTION_HANDLE*.

# SEE ALSO

*ibv_create_flow*(3)
