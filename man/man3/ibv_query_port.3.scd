ibv_query_port(3)

# NAME

ibv_query_port, ibv_query_port_speed - read a port's state, address and speed

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct ibv_port_attr *port_attr);
int ibv_query_port_speed(struct ibv_context *context,
                         uint32_t port_num, uint64_t *port_speed);
```

# DESCRIPTION

*ibv_query_port*() describes port _port_num_, counted from 1. The values change
as the link and the subnet do, which *ibv_get_async_event*(3) announces.

_state_
	*IBV_PORT_DOWN*, *IBV_PORT_INIT*, *IBV_PORT_ARMED* or *IBV_PORT_ACTIVE*.
	Only an active port carries data. An InfiniBand port that stays in INIT has
	a link but no subnet manager.

_phys_state_
	The link itself: 2 polling, 3 disabled, 5 up.

_link_layer_
	*IBV_LINK_LAYER_INFINIBAND* or *IBV_LINK_LAYER_ETHERNET*. Treat
	*IBV_LINK_LAYER_UNSPECIFIED* as InfiniBand.

_flags_
	With *IBV_QPF_GRH_REQUIRED*, every address needs _is_global_, as it does on
	RoCE.

_lid_, _lmc_
	On InfiniBand, the port's first LID; it answers to 2 to the power _lmc_ of
	them.

_active_mtu_, _max_mtu_
	Codes from *IBV_MTU_256* to *IBV_MTU_4096*, not bytes: the size is 128
	shifted left by the code. A datagram must fit in _active_mtu_.

_max_msg_sz_
	The longest message, in bytes.

_gid_tbl_len_, _pkey_tbl_len_
	The lengths of its tables, empty entries included.

_active_width_
	The lanes: 1 for 1X, 16 for 2X, 2 for 4X, 4 for 8X, 8 for 12X.

_active_speed_, _active_speed_ex_
	A lane's speed: 1 SDR, 2 DDR, 4 QDR, 8 FDR10, 16 FDR, 32 EDR, 64 HDR, 128
	NDR, 256 XDR. Use the second field unless it is 0.

_sm_lid_, _sm_sl_
	Where the subnet manager is.

_port_cap_flags_, _port_cap_flags2_
	Management capabilities, such as *IBV_PORT_CM_SUP*.

_bad_pkey_cntr_, _qkey_viol_cntr_
	Packets dropped for a wrong P_Key or Q_Key.

_max_vl_num_, _subnet_timeout_, _init_type_reply_
	Coded as in InfiniBand's PortInfo.

*ibv_query_port_speed*() stores the width times the speed in _port_speed_, in
units of 100 Mbit/s. A port that is down has speed 0.

# RETURN VALUE

0 or an errno value.

# ERRORS

*EINVAL*
	The device has no such port, or the result's pointer is NULL.

*EOPNOTSUPP*
	*ibv_query_port_speed*() does not know the port's code for width or speed.

*EIO*
	The adapter has been removed or has failed.

# NOTES

The header makes *ibv_query_port*() a macro. The exported function, which
*dlsym*() finds, fills the structure only as far as _flags_.

soft0 has one InfiniBand port, always active, with an MTU of 4096. It reports 4X
EDR, which says nothing of its real speed.

softroce0 and softiwarp0 have one Ethernet port, which is active while their
interface is up and has a carrier. _active_mtu_ is the largest that fits in the
interface's MTU, on RoCE with 96 bytes of headers. They always report 1X QDR.

# SEE ALSO

*ibv_devinfo*(1), *ibv_port_state_str*(3), *ibv_query_device*(3),
*ibv_query_gid*(3), *ibv_query_pkey*(3)
