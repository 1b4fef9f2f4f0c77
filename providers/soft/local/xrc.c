#include "providers/soft/local/xrc.h"

#include <errno.h>

#include "providers/soft/local/letters.h"
#include "providers/soft/local/targets.h"
#include "providers/soft/requester.h"

/* A peer that is lost but still has its locks after this long was dropped, and is not ending. */
#define LONGEST_ENDING (100 * VB_MILLISECOND)

static struct local_peer *own_process(void)
{
	return local_peer_get(local_node.id, false);
}

/* NULL with errno. */
static struct local_peer *process_of(uint32_t srq_num)
{
	struct local_peer *peer = local_peer_of_qp(srq_num & SOFT_24_BITS);

	return peer || errno != ESRCH ? peer : own_process();
}

/* A post or a poll gets here, and holds the lock without having held off cancellation. */
static struct local_peer *route(uint32_t srq_num, bool lost)
{
	struct local_peer *peer;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	peer = lost ? own_process() : process_of(srq_num);
	pthread_setcancelstate(cancel_state, NULL);
	return peer;
}

bool local_xrc_stays(struct local_qp *qp, uint32_t srq_num)
{
	if (route(srq_num, false) != qp->peer)
		return false;
	qp->srq_num = srq_num;
	return true;
}

void local_xrc_turn(struct local_qp *qp, uint32_t srq_num)
{
	vb_list_remove(&qp->waiting);
	vb_list_remove(&qp->node);
	qp->peer = NULL;

	/* Its socket may close before its locks go, and the target may be about to go with them. */
	if (qp->lost && vb_now() - qp->lost_at < LONGEST_ENDING && local_targets_know(qp->lost)) {
		qp->paused = true;
		local_timer_start(&qp->timer, vb_now() + VB_MILLISECOND);
		return;
	}
	qp->peer = route(srq_num, qp->lost && srq_num == qp->srq_num);
	qp->srq_num = srq_num;
	qp->lost = 0;
	if (qp->peer) {
		vb_list_append(&qp->peer->qps, &qp->node);
		return;
	}
	soft_because(qp->soft.engine, "cannot connect to the process of SRQ 0x%x: %m", srq_num);
	soft_requester_fail(&qp->soft, IBV_WC_RETRY_EXC_ERR);
}

void local_xrc_lose(struct local_qp *qp)
{
	/* The target may live on, and expect the first that was not answered. */
	qp->soft.attr.sq_psn -= qp->in_flight;
	qp->lost = qp->peer->id;
	qp->lost_at = vb_now();
}

void local_xrc_resume(const struct soft_qp *responder)
{
	uint32_t sender = responder->attr.dest_qp_num & SOFT_24_BITS;
	struct local_peer *peer = local_peer_of_qp(sender);

	/* If this fails, the requester's timer makes up for it. */
	if (peer)
		local_letters_send(peer, LOCAL_RESUME, sender, NULL, 0);
}
