#include "providers/soft/local/causes.h"

#include <inttypes.h>

#include "providers/soft/local/node.h"
#include "providers/soft/responder.h"

#define LOSSES_LOGGED 8

void local_because_refused(uint32_t target, uint8_t verdict, uint32_t sent, uint32_t found)
{
	struct soft_engine *engine = &local_node.engine;

	switch (verdict) {
	case SOFT_NO_RECEIVE:
		soft_because(engine, "had no receive posted");
		break;
	case LOCAL_NO_QP:
		soft_because(engine, "does not exist: it was destroyed, or the number is wrong");
		break;
	case LOCAL_WRONG_TYPE:
		soft_because(engine, "is a %s QP", vb_qp_type_name(found));
		break;
	case LOCAL_WRONG_STATE:
		if (found >= IBV_QPS_RTR && found < IBV_QPS_ERR)
			soft_because(engine,
				     "is cut off by an injected fault (port-down or peer-loss)");
		else
			soft_because(engine, "is in %s, where it cannot receive",
				     vb_qp_state_name(found));
		break;
	case LOCAL_WRONG_PEER:
		soft_because(engine, "has dest_qp_num 0x%x, which is not the sender", found);
		break;
	case LOCAL_WRONG_ADDRESS:
		soft_because(engine, "has an ah_attr (dlid 0x%x) that is not the sender's port",
			     found);
		break;
	case LOCAL_WRONG_PSN:
		soft_because(engine,
			     "expects PSN 0x%x, not 0x%x: rq_psn must equal the sender's sq_psn",
			     found & SOFT_24_BITS, sent & SOFT_24_BITS);
		break;
	case LOCAL_WRONG_QKEY:
		soft_because(engine, "has qkey 0x%x, not 0x%x", found, sent);
		break;
	default:
		soft_because(engine, "refused it: %s", engine->cause);
	}
	soft_because(engine, "the receiving QP 0x%x %s", target, engine->cause);
}

void local_because_unreachable(const struct ibv_ah_attr *address)
{
	struct soft_engine *engine = &local_node.engine;

	if (address->dlid != local_node.device.port.lid)
		soft_because(
			engine,
			"dlid is 0x%x, but the only LID in this fabric is 0x%x; a peer must run "
			"on this host, as this user, with the same VERBENA_FABRIC",
			address->dlid, local_node.device.port.lid);
	else
		soft_because(engine,
			     "is_global is set, but grh.dgid is not the GID of this fabric");
}

void local_log_loss(const struct soft_qp *qp, uint32_t source, uint32_t target)
{
	(qp ? qp->traffic : local_node.device.traffic)->dropped++;
	local_log_lost_piece(source, target);
}

void local_log_lost_piece(uint32_t source, uint32_t target)
{
	static uint64_t losses, last_at;
	uint64_t now = vb_now();

	losses = now - last_at < VB_SECOND ? losses + 1 : 1;
	last_at = now;
	if (losses <= LOSSES_LOGGED)
		vb_log(VB_LOG_WARN, "dropped a message from QP 0x%x to QP 0x%x: %s", source, target,
		       local_node.engine.cause);
	else if (!(losses & (losses - 1)))
		vb_log(VB_LOG_WARN,
		       "dropped %" PRIu64 " messages so far; the latest from QP 0x%x: %s", losses,
		       source, local_node.engine.cause);
}
