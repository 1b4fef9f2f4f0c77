ibv_rate_to_mult(3)

# NAME

ibv_rate_to_mult, mult_to_ibv_rate, ibv_rate_to_mbps, mbps_to_ibv_rate - convert static rates

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_rate_to_mult(enum ibv_rate rate);
enum ibv_rate mult_to_ibv_rate(int mult);
int ibv_rate_to_mbps(enum ibv_rate rate);
enum ibv_rate mbps_to_ibv_rate(int mbps);
```

# DESCRIPTION

The _static_rate_ of an address is an *enum ibv_rate*: a code from
*IBV_RATE_2_5_GBPS* to *IBV_RATE_1200_GBPS*, or *IBV_RATE_MAX* for no limit. The
codes are not in order of speed, so convert them before comparing.

*ibv_rate_to_mbps*() gives the signalling rate in Mbit/s, which may exceed the
one in the name: *IBV_RATE_100_GBPS* is 103125.

*ibv_rate_to_mult*() gives a multiple of 2.5 Gbit/s. The rates of 14, 25, 56,
100, 112, 168, 200 and 300 Gbit/s have none.

*mbps_to_ibv_rate*() and *mult_to_ibv_rate*() go the other way. They match
exactly, and do not round.

# RETURN VALUE

The converted value. Without a match, the calls that return a number give -1,
also for *IBV_RATE_MAX*, and those that return a code give *IBV_RATE_MAX*.

# ERRORS

None sets _errno_.

# SEE ALSO

*ibv_create_ah*(3), *ibv_query_port_speed*(3)
