/* The language of VERBENA_FAULT and of `verbena run --fault`: see docs/faults.md. */
#ifndef VB_COMMON_FAULT_SPEC_H
#define VB_COMMON_FAULT_SPEC_H

#include "common/words.h"

#define VB_FAULT_DEFAULT_SEED 1
#define VB_FAULT_NEVER UINT64_MAX

enum vb_fault_kind {
	/* These may also come by chance. */
	VB_FAULT_LOSS,
	VB_FAULT_REORDER,
	VB_FAULT_RNR,
	VB_FAULT_ALLOC,

	VB_FAULT_QP_ERROR,
	VB_FAULT_PEER_LOSS,
	VB_FAULT_PORT_DOWN,
	VB_FAULT_REMOVE,
	VB_FAULT_KINDS
};

struct vb_fault {
	double chance;
	/* It strikes once, when so many operations have gone before; or VB_FAULT_NEVER. */
	uint64_t after;
};

struct vb_fault_spec {
	struct vb_fault faults[VB_FAULT_KINDS];
	/* Nanoseconds. The port stays down for `outage`, which may be VB_FAULT_NEVER. */
	uint64_t delay, outage;
	uint64_t seed;
};

/* As the readers of words.h. An empty text asks for nothing. */
bool vb_fault_spec_read(const char *what, struct vb_span text, struct vb_fault_spec *spec,
			struct vb_refusal *why);

const char *vb_fault_name(enum vb_fault_kind kind);

static inline bool vb_fault_spec_has(const struct vb_fault_spec *spec, enum vb_fault_kind kind)
{
	return spec->faults[kind].chance > 0 || spec->faults[kind].after != VB_FAULT_NEVER;
}

bool vb_fault_spec_is_empty(const struct vb_fault_spec *spec);

#endif
