#include "providers/soft/local/requests.h"

void local_requests_doubt(struct local_qp *qp, uint32_t first)
{
	struct local_outbox *out = &qp->peer->out;
	struct local_request nop = { .kind = LOCAL_NOP };
	struct local_slot *slot;

	/* Offering a half frees slots. That copy began under the terms, so these have landed. */
	if (first - out->reaped > out->tail - out->reaped)
		first = out->reaped;
	for (uint32_t position = first; position != out->tail; position++) {
		struct local_shadow *shadow = local_shadow_at(out, position);

		if (!(shadow->flags & LOCAL_EAGER))
			continue;
		soft_send_at(&qp->soft.sq, shadow->counter)->done = false;
		local_request_await(qp, shadow);
	}
	slot = local_outbox_claim(out, 0, &nop.data_at);
	if (slot) {
		slot->request = nop;
		local_outbox_commit(out, slot, LOCAL_NOTIFY);
	}
	local_peer_wake(qp->peer);
	local_peer_check_life(qp->peer);
}
