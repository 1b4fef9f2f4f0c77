ibv_start_poll(3)

# NAME

ibv_start_poll, ibv_next_poll, ibv_end_poll, ibv_wc_read_opcode,
ibv_wc_read_wc_flags, ibv_wc_read_vendor_err, ibv_wc_read_byte_len,
ibv_wc_read_imm_data, ibv_wc_read_invalidated_rkey, ibv_wc_read_qp_num,
ibv_wc_read_src_qp, ibv_wc_read_slid, ibv_wc_read_sl,
ibv_wc_read_dlid_path_bits, ibv_wc_read_completion_ts,
ibv_wc_read_completion_wallclock_ns, ibv_wc_read_cvlan, ibv_wc_read_flow_tag,
ibv_wc_read_tm_info - step through an extended completion queue

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_start_poll(struct ibv_cq_ex *cq,
                   struct ibv_poll_cq_attr *attr);
int ibv_next_poll(struct ibv_cq_ex *cq);
void ibv_end_poll(struct ibv_cq_ex *cq);

enum ibv_wc_opcode ibv_wc_read_opcode(struct ibv_cq_ex *cq);
unsigned int ibv_wc_read_wc_flags(struct ibv_cq_ex *cq);
uint32_t ibv_wc_read_vendor_err(struct ibv_cq_ex *cq);
uint32_t ibv_wc_read_byte_len(struct ibv_cq_ex *cq);
__be32 ibv_wc_read_imm_data(struct ibv_cq_ex *cq);
uint32_t ibv_wc_read_invalidated_rkey(struct ibv_cq_ex *cq);
uint32_t ibv_wc_read_qp_num(struct ibv_cq_ex *cq);
uint32_t ibv_wc_read_src_qp(struct ibv_cq_ex *cq);
uint32_t ibv_wc_read_slid(struct ibv_cq_ex *cq);
uint8_t ibv_wc_read_sl(struct ibv_cq_ex *cq);
uint8_t ibv_wc_read_dlid_path_bits(struct ibv_cq_ex *cq);
uint64_t ibv_wc_read_completion_ts(struct ibv_cq_ex *cq);
uint64_t ibv_wc_read_completion_wallclock_ns(struct ibv_cq_ex *cq);
uint16_t ibv_wc_read_cvlan(struct ibv_cq_ex *cq);
uint32_t ibv_wc_read_flow_tag(struct ibv_cq_ex *cq);
void ibv_wc_read_tm_info(struct ibv_cq_ex *cq,
                         struct ibv_wc_tm_info *info);
```

# DESCRIPTION

*ibv_start_poll*() puts a cursor on the oldest completion of a CQ from
*ibv_create_cq_ex*(3). _attr_ points to a zeroed structure. *ibv_next_poll*()
moves to the following one. Each completion that the cursor reaches is consumed.
Neither call waits for one.

*ibv_end_poll*() gives the cursor up. It is due exactly once after a start that
returned 0, whatever *ibv_next_poll*() returned, and *never after a start that
failed*. Until then other threads wait for their turn, and an adapter may not
reuse the entries, so keep the stretch short.

The fields _wr_id_ and _status_ of _cq_ describe the completion under the cursor.
The readers give the rest, with the meanings and the statuses of
*ibv_poll_cq*(3). Those for the opcode, the flags and the vendor's error are
always there. Any other needs its bit in the CQ's _wc_flags_; calling it without
may crash.

```
ibv_wc_read_                 IBV_WC_EX_WITH_
  byte_len                     BYTE_LEN
  imm_data, invalidated_rkey   IMM
  qp_num                       QP_NUM
  src_qp                       SRC_QP
  slid                         SLID
  sl                           SL
  dlid_path_bits               DLID_PATH_BITS
  completion_ts                COMPLETION_TIMESTAMP
  completion_wallclock_ns      COMPLETION_TIMESTAMP_WALLCLOCK
  cvlan                        CVLAN
  flow_tag                     FLOW_TAG
  tm_info                      TM_INFO
```

*ibv_wc_read_completion_ts*() counts ticks of the device's clock, whose rate in
kHz is _hca_core_clock_ of *ibv_query_device_ex*(3).
*ibv_wc_read_completion_wallclock_ns*() counts nanoseconds since 1970.

The last three give a stripped VLAN tag, the tag of the flow that matched, and
a tag-matching header. No provider creates a CQ with their bits.

# RETURN VALUE

*ibv_start_poll*() and *ibv_next_poll*() return 0 if the cursor is on a
completion, or else a positive errno value. The readers cannot fail.

# ERRORS

*ENOENT*
	There is no completion, or no further one. This is the ordinary result.

*EINVAL*
	The _comp_mask_ of _attr_ is not 0.

*EDEADLK*
	On a software device, this thread started twice without ending. On other
	devices that hangs.

*EOVERFLOW*
	On a software device, the CQ has overrun and is now empty. Only a start
	reports it.

# NOTES

On a software device any verb may be called while the cursor is held. Elsewhere,
do not poll or resize the CQ, or reset or destroy one of its QPs, before ending.
A software device's clock is *CLOCK_MONOTONIC*, in nanoseconds.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* Adds up the bytes received. Returns 0 or an errno value. */
int count_received(struct ibv_cq_ex *cq, uint64_t *bytes)
{
    struct ibv_poll_cq_attr attr = { 0 };
    int error = ibv_start_poll(cq, &attr);

    if (error)
        return error == ENOENT ? 0 : error;
    while (!error) {
        if (cq->status != IBV_WC_SUCCESS) {
            error = EIO;
            break;
        }
        if (ibv_wc_read_opcode(cq) == IBV_WC_RECV)
            *bytes += ibv_wc_read_byte_len(cq);
        error = ibv_next_poll(cq);
    }
    ibv_end_poll(cq);
    return error == ENOENT ? 0 : error;
}
```

# SEE ALSO

*ibv_create_cq_ex*(3), *ibv_get_cq_event*(3), *ibv_poll_cq*(3),
*ibv_query_rt_values_ex*(3)
