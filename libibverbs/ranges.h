/* The ranges of InfiniBand's fields that more than one library checks. */
#ifndef VB_LIBIBVERBS_RANGES_H
#define VB_LIBIBVERBS_RANGES_H

/* QP numbers and packet sequence numbers. */
#define VB_24_BITS 0xffffff
#define VB_MAX_SERVICE_LEVEL 15
/* Both retry counts. As rnr_retry, it means no limit. */
#define VB_MAX_RETRIES 7

#endif
