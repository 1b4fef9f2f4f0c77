#include "providers/soft/iwarp/device.h"

#include <errno.h>
#include <stdlib.h>

#include "common/words.h"
#include "providers/soft/iwarp/endpoint.h"
#include "providers/soft/iwarp/linger.h"

static _Atomic bool wants_crc;

static void close_link(struct soft_device *soft)
{
	soft_enter(soft->engine);
	iwarp_endpoints_close(net_device_of(soft));
	iwarp_linger(soft);
	soft_leave(soft->engine);
	net_device_close(soft);
}

static void forked(struct soft_device *soft)
{
	net_device_forked(soft);
	iwarp_endpoints_forget();
	iwarp_streams_discard(true);
	iwarp_linger_disarm();
}

/* Peers act on a QP only under the lock, and are told nothing of its receives. */
static void nothing_to_do(struct soft_qp *qp VB_UNUSED)
{
}

static const struct soft_link_ops link_ops = {
	.open = net_device_open,
	.close = close_link,
	.forked = forked,
	.poll = net_poll,
	.expect_sleep = net_expect_sleep,
	.catch_up = net_catch_up,
	.qp_size = sizeof(struct iwarp_qp),
	.qp_create = iwarp_qp_create,
	.qp_destroy = iwarp_qp_destroy,
	.qp_modify = iwarp_qp_modify,
	.qp_changed = iwarp_qp_changed,
	.qp_quiesce = nothing_to_do,
	.transmit = iwarp_qp_transmit,
	.receives_posted = nothing_to_do,
	.resume = iwarp_qp_resume,
};

static const struct net_kind kind = {
	.name = "iwarp",
	.protocol = SOFT_IWARP,
	.size = sizeof(struct net_device),
	.link = &link_ops,
	.cm = &iwarp_cm_ops,
	.removed = iwarp_endpoints_removed,
	.opcodes = IWARP_OPCODES,
};

int iwarp_device_request(const char *interface, struct vb_device **device)
{
	struct vb_span crc = vb_word_of_variable("VERBENA_IWARP_CRC");
	struct vb_refusal why;
	bool on = true;

	if (crc.length && !vb_word_boolean("VERBENA_IWARP_CRC", crc, &on, &why))
		return vb_fail(EINVAL, "ibv_get_device_list(iwarp:%.40s): %s", interface, why.text);
	wants_crc = on;
	return net_device_request(&kind, interface, device);
}

bool iwarp_wants_crc(void)
{
	return wants_crc;
}
