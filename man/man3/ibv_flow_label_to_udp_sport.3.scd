ibv_flow_label_to_udp_sport(3)

# NAME

ibv_flow_label_to_udp_sport - derive the UDP source port of a RoCE v2 flow

# SYNOPSIS

```
#include <infiniband/verbs.h>

uint16_t ibv_flow_label_to_udp_sport(uint32_t flow_label);
```

# DESCRIPTION

RoCE v2 varies its UDP source port so that switches spread flows over their
paths. This call gives the port that belongs to _flow_label_: it folds the
label's low 20 bits into 14, by exclusive or, and sets the top two bits.

# RETURN VALUE

A port from 0xc000 to 0xffff, in host byte order.

# ERRORS

None.

# SEE ALSO

*ibv_create_ah*(3), *ibv_modify_qp*(3)
