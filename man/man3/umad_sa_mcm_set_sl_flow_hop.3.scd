umad_sa_mcm_set_sl_flow_hop(3)

# NAME

umad_sa_mcm_set_sl_flow_hop, umad_sa_mcm_get_sl_flow_hop,
umad_sa_mcm_set_scope_state, umad_sa_mcm_get_scope_state,
umad_sa_mcm_set_join_state, umad_sa_mcm_get_proxy_join - fields of a multicast
member record

# SYNOPSIS

```
#include <infiniband/umad_sa_mcm.h>

__be32 umad_sa_mcm_set_sl_flow_hop(uint8_t sl, uint32_t flow_label,
        uint8_t hop_limit);
void umad_sa_mcm_get_sl_flow_hop(__be32 field, uint8_t *sl,
        uint32_t *flow_label, uint8_t *hop_limit);
uint8_t umad_sa_mcm_set_scope_state(uint8_t scope, uint8_t state);
void umad_sa_mcm_get_scope_state(uint8_t field, uint8_t *scope,
        uint8_t *state);
void umad_sa_mcm_set_join_state(struct umad_sa_mcmember_record *record,
        uint8_t state);
int umad_sa_mcm_get_proxy_join(struct umad_sa_mcmember_record *record);
```

# DESCRIPTION

The first four make and take apart the members _sl_flow_hop_ and _scope_state_
of _struct umad_sa_mcmember_record_. The getters skip a NULL pointer.

*umad_sa_mcm_set_join_state*() changes a record's join state, and keeps its
scope.

# RETURN VALUE

The setters that take no record give the member's value.
*umad_sa_mcm_get_proxy_join*() gives 1 if another port made the join, and
otherwise 0.

# ERRORS

None.

# SEE ALSO

*umad_class_cap_mask2*(3), *umad*(7)
