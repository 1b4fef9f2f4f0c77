ibv_query_device(3)

# NAME

ibv_query_device, ibv_query_device_ex, ibv_is_qpt_supported - read a device's limits and capabilities

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_device(struct ibv_context *context,
                     struct ibv_device_attr *device_attr);
int ibv_query_device_ex(struct ibv_context *context,
        const struct ibv_query_device_ex_input *input,
        struct ibv_device_attr_ex *attr);
int ibv_is_qpt_supported(uint32_t supported_qpts,
                         enum ibv_qp_type type);
```

# DESCRIPTION

*ibv_query_device*() fills _device_attr_. The limits are ceilings, not what is
left: memory, other users of an adapter, or a combination of large values may
make a smaller request fail.

## struct ibv_device_attr

_fw_ver_, _hw_ver_, _vendor_id_, _vendor_part_id_
	What the device is. soft0 gives Verbena's version as its firmware.

_node_guid_, _sys_image_guid_
	In network byte order.

_phys_port_cnt_
	Ports are numbered from 1 to this.

_device_cap_flags_
	Optional features, among them *IBV_DEVICE_XRC*, *IBV_DEVICE_MEM_WINDOW*,
	*IBV_DEVICE_MEM_WINDOW_TYPE_2B*, *IBV_DEVICE_SRQ_RESIZE*,
	*IBV_DEVICE_AUTO_PATH_MIG* and *IBV_DEVICE_MANAGED_FLOW_STEERING*.

_max_pd_, _max_mr_, _max_mw_, _max_cq_, _max_qp_, _max_srq_, _max_ah_
	How many of each object can exist.

_max_mr_size_, _page_size_cap_
	The longest region, and a bit for each page size that the device can map.

_max_qp_wr_, _max_srq_wr_, _max_cqe_
	The entries in one queue.

_max_sge_, _max_sge_rd_, _max_srq_sge_
	The scatter-gather elements of a request, of an RDMA read, and of a receive
	on an SRQ.

_max_qp_init_rd_atom_, _max_qp_rd_atom_, _max_res_rd_atom_
	The reads and atomics that a QP may have outstanding, that a QP serves at
	once, and that the whole device does. The first two bound _max_rd_atomic_
	and _max_dest_rd_atomic_ in *ibv_modify_qp*(3).

_atomic_cap_
	*IBV_ATOMIC_NONE*; *IBV_ATOMIC_HCA*, atomic among this device's QPs; or
	*IBV_ATOMIC_GLOB*, against CPUs and other devices too.

_max_mcast_grp_, _max_mcast_qp_attach_, _max_total_mcast_qp_attach_
	Multicast groups, the QPs in one, and attachments in all.

_max_pkeys_
	The length of a partition table.

_local_ca_ack_delay_
	The device acknowledges within 4.096 microseconds times 2 to this power.

The remaining fields describe reliable datagrams, raw IPv6 and Ethertype QPs,
and FMRs, none of which verbs can create.

## struct ibv_device_attr_ex

*ibv_query_device_ex*() fills this larger structure. _input_ may be NULL. What a
device does not report is 0.

_orig_attr_
	All of the above.

_device_cap_flags_ex_, _phys_port_cnt_ex_
	Wider forms of the two fields above, which they include.

_odp_caps_, _xrc_odp_caps_
	On-demand paging. _general_caps_ has *IBV_ODP_SUPPORT* and
	*IBV_ODP_SUPPORT_IMPLICIT*; the rest have a bit for each operation of a
	transport, such as *IBV_ODP_SUPPORT_READ*.

_completion_timestamp_mask_, _hca_core_clock_
	The valid bits of a timestamp, and its clock's rate in kHz.

_max_dm_size_
	The bytes of device memory.

_cq_mod_caps_
	The largest count and period for *ibv_modify_cq*(3).

_rss_caps_, _max_wq_type_rq_
	The limits of receive-side scaling and of work queues.

_tso_caps_, _packet_pacing_caps_, _raw_packet_caps_
	Segmentation, rate limits in kbit/s, and the offloads of raw packet QPs.

_tm_caps_, _pci_atomic_caps_
	Tag matching, and the operand sizes of PCIe atomics.

*ibv_is_qpt_supported*() tests whether a _supported_qpts_ field of these
structures includes _type_.

# RETURN VALUE

The queries return 0 or an errno value.

*ibv_is_qpt_supported*() returns 1 or 0, and always 0 for *IBV_QPT_DRIVER*.

# ERRORS

*EINVAL*
	_context_ or the structure to fill is NULL, or _input->comp_mask_ is not 0.
	*ibv_query_device_ex*() is inline, and must not be given a NULL _context_.

*EIO*
	The adapter has been removed or has failed.

# EXAMPLE

```
#include <stdbool.h>
#include <infiniband/verbs.h>

bool pages_on_demand(struct ibv_context *context)
{
    struct ibv_device_attr_ex attr;

    return !ibv_query_device_ex(context, NULL, &attr) &&
           (attr.odp_caps.general_caps & IBV_ODP_SUPPORT);
}
```

# SEE ALSO

*ibv_devinfo*(1), *ibv_open_device*(3), *ibv_query_port*(3),
*ibv_query_rt_values_ex*(3)
