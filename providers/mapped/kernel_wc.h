/* poll.h, for a ring in which the kernel writes each completion as a struct ib_uverbs_wc. */
#ifndef VB_MAPPED_KERNEL_WC_H
#define VB_MAPPED_KERNEL_WC_H

#include "providers/mapped/poll.h"

/* The kernel writes its internal flag, which has the value of IBV_WC_IP_CSUM_OK. */
#define KERNEL_WITH_INVALIDATE (1U << 2)

#define SAME_PLACE(ours, theirs)                                                                   \
	(offsetof(struct ibv_wc, ours) == offsetof(struct ib_uverbs_wc, theirs))
_Static_assert(sizeof(struct ibv_wc) == sizeof(struct ib_uverbs_wc) && SAME_PLACE(imm_data, ex) &&
		       SAME_PLACE(wc_flags, wc_flags) && SAME_PLACE(dlid_path_bits, dlid_path_bits),
	       "an entry is read as a struct ibv_wc");

VB_INLINE unsigned int decode_flags(unsigned int flags)
{
	return flags & KERNEL_WITH_INVALIDATE ? (flags & ~KERNEL_WITH_INVALIDATE) | IBV_WC_WITH_INV
					      : flags;
}

VB_INLINE void decoder_note_error(struct mapped_cq *cq, const struct ibv_wc *wc)
{
	mapped_cq_note_error(cq, wc);
}

#endif
