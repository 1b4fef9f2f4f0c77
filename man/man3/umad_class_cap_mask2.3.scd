umad_class_cap_mask2(3)

# NAME

umad_class_cap_mask2, umad_class_resp_time, umad_sa_get_rate_mtu_or_life,
umad_sa_set_rate_mtu_or_life - fields that share a word in a MAD

# SYNOPSIS

```
#include <infiniband/umad_types.h>
#include <infiniband/umad_sa.h>

uint32_t umad_class_cap_mask2(struct umad_class_port_info *info);
uint8_t umad_class_resp_time(struct umad_class_port_info *info);
uint8_t umad_sa_get_rate_mtu_or_life(uint8_t field);
uint8_t umad_sa_set_rate_mtu_or_life(uint8_t selector, uint8_t value);
```

# DESCRIPTION

The first two read ClassPortInfo's CapabilityMask2, and its RespTimeValue: a
response may take 4.096 us times 2 to that power.

In the subnet administrator's records, a rate, MTU or packet lifetime shares its
byte with a selector, such as UMAD_SA_SELECTOR_EXACTLY. The other two take the
value out of that byte, and make the byte.

# RETURN VALUE

The field, in host order.

# ERRORS

None.

# SEE ALSO

*umad_sa_mcm_set_sl_flow_hop*(3), *umad*(7)
