/*
 * Multicast groups (IBA 10.5): which of this engine's QPs are attached to what, and so who gets a
 * copy. A link learns only that the engine has members, and brings each message here once.
 */
#ifndef VB_SOFT_GROUPS_H
#define VB_SOFT_GROUPS_H

#include <endian.h>

#include "common/random.h"
#include "providers/soft/qp.h"

#define SOFT_MULTICAST_QP SOFT_24_BITS
/* IBA 4.1.3. The one above is the permissive LID. */
#define SOFT_FIRST_MULTICAST_LID 0xc000U
#define SOFT_LAST_MULTICAST_LID 0xfffeU

int soft_group_attach(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid);
int soft_group_detach(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid);

/* The rest need the lock. */

/* EBUSY, explained, if the QP is attached to any group. */
int soft_groups_check_detached(const struct soft_qp *qp);
void soft_groups_detach_all(struct soft_qp *qp);

/* The group of a send to a multicast LID. False, with the engine's cause set, if it has none. */
bool soft_group_addressed(struct soft_engine *engine, const struct soft_send *send,
			  struct soft_group_name *name);
void soft_group_because_empty(struct soft_engine *engine, const struct soft_group_name *name);

/*
 * Calls `give` for each QP that is owed a copy, from `*place` on, which is 0 for a new message.
 * `sender` is the number of the QP that sent it from this port, or 0. If `give` returns false, so
 * does this, and that QP is the first of the next call. A place stays good as QPs come and go.
 */
bool soft_group_distribute(struct soft_engine *engine, const struct soft_group_name *name,
			   uint32_t sender, uint64_t *place,
			   bool (*give)(struct soft_qp *qp, void *message), void *message);

static inline bool soft_is_multicast_lid(uint16_t lid)
{
	return lid >= SOFT_FIRST_MULTICAST_LID && lid <= SOFT_LAST_MULTICAST_LID;
}

static inline bool soft_is_multicast_gid(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff;
}

static inline uint64_t soft_group_hash(const struct soft_group_name *name)
{
	return vb_mix(vb_mix(vb_mix(name->lid) + be64toh(name->gid.global.subnet_prefix)) +
		      be64toh(name->gid.global.interface_id));
}

#endif
