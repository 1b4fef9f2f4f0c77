#include "providers/soft/roce/qp.h"

#include <errno.h>

#include "providers/soft/local/credits.h"
#include "providers/soft/local/datagram.h"
#include "providers/soft/local/transmit.h"
#include "providers/soft/roce/mad.h"
#include "providers/soft/roce/port.h"

static struct roce_qp *roce_qp_of(struct soft_qp *soft)
{
	return vb_container_of(soft, struct roce_qp, local.soft);
}

static bool is_own_address(const struct soft_qp *soft, const struct ibv_ah_attr *address)
{
	const union ibv_gid *own = soft_port_gid(&soft->device->port, address->grh.sgid_index);

	return own && !memcmp(own, &address->grh.dgid, sizeof(*own));
}

int roce_qp_create(struct soft_qp *soft)
{
	struct roce_device *device = roce_device_of(soft->device);
	int error = roce_port_join(soft->device, "ibv_create_qp");

	if (!error)
		error = local_qp_create_in(soft, &device->numbers);
	if (error)
		return error;
	roce_transport_init(&roce_qp_of(soft)->transport, &device->core, soft);
	device->near_qps += soft->type == IBV_QPT_UD;
	return 0;
}

void roce_qp_destroy(struct soft_qp *soft)
{
	if (!soft->inherited)
		roce_device_of(soft->device)->near_qps -= soft->type == IBV_QPT_UD;
	local_qp_destroy(soft);
}

static int connect_near(struct roce_qp *qp, uint32_t target)
{
	struct soft_qp *soft = &qp->local.soft;
	int error = local_qp_reach(&qp->local, target);

	if (error)
		return error;
	qp->near = true;
	roce_device_of(soft->device)->near_qps++;
	/* For those that were posted in INIT. */
	if (soft->type == IBV_QPT_RC && !soft->srq)
		local_credits_offer(soft);
	return 0;
}

int roce_qp_connect(struct soft_qp *soft, const struct ibv_qp_attr *attr)
{
	struct roce_qp *qp = roce_qp_of(soft);
	const struct ibv_ah_attr *address = &attr->ah_attr;
	bool near = is_own_address(soft, address);
	bool again = soft->state == IBV_QPS_SQD;
	uint32_t target = (again ? soft->attr.dest_qp_num : attr->dest_qp_num) & SOFT_24_BITS;
	int error;

	/* The two links count sequence numbers differently. */
	if (again && near != qp->near)
		return vb_fail(
			EINVAL,
			"ibv_modify_qp(QP 0x%x, SQD->SQD): grh.dgid cannot change between the "
			"QP's own address and another; go through RESET",
			soft->ibv.qp_num);
	if (near)
		return again ? 0 : connect_near(qp, target);

	error = roce_outbox_prepare(roce_device_of(soft->device), &address->grh.dgid, target)
			?: roce_transport_connect(&qp->transport, address);
	if (!error)
		return 0;
	return vb_fail(error, "ibv_modify_qp(QP 0x%x, %s): cannot prepare to send to grh.dgid: %s",
		       soft->ibv.qp_num, again ? "SQD->SQD" : "INIT->RTR", strerror(error));
}

void roce_qp_changed(struct soft_qp *soft, int mask)
{
	struct roce_qp *qp = roce_qp_of(soft);

	if (soft->inherited)
		return;
	local_qp_changed(soft, mask);
	if (qp->near && soft->state == IBV_QPS_RESET) {
		qp->near = false;
		roce_device_of(soft->device)->near_qps--;
	}
	if (qp->near)
		return;
	roce_transport_changed(&qp->transport, mask);
	if (soft->gave_up)
		roce_cm_qp_failed(soft->device, soft->ibv.qp_num);
}

void roce_qp_transmit(struct soft_qp *soft)
{
	struct roce_qp *qp = roce_qp_of(soft);

	if (qp->near)
		local_transmit(soft);
	else
		roce_transmit(&qp->transport);
}

void roce_qp_receives_posted(struct soft_qp *soft)
{
	if (roce_qp_of(soft)->near)
		local_credits_offer(soft);
}

void roce_qp_resume(struct soft_qp *soft)
{
	struct roce_qp *qp = roce_qp_of(soft);

	if (!qp->near)
		roce_resume(&qp->transport);
	if (qp->near || soft->type == IBV_QPT_UD)
		local_qp_resume(soft);
}

bool roce_qp_divert(struct roce_transport *transport)
{
	struct roce_qp *qp = vb_container_of(transport, struct roce_qp, transport);
	struct soft_qp *soft = &qp->local.soft;

	if (!is_own_address(soft, &soft_send_at(&soft->sq, soft->sq.sent)->datagram.address))
		return false;
	local_datagram_send_routed(&qp->local);
	return true;
}

void roce_qp_receive(struct roce_device *device, const struct soft_route *route,
		     const struct roce_packet *packets, uint32_t count)
{
	struct local_qp *local = local_numbers_find(packets->qp_num);

	if (vb_unlikely(!local || local->soft.device != &device->net.soft))
		roce_port_drop(device, &route->source,
			       "its QP does not exist: it was destroyed, or the number is wrong");
	else if (vb_unlikely(roce_qp_of(&local->soft)->near))
		roce_port_drop(device, &route->source, "its QP is connected to its own address");
	else
		roce_receive(&roce_qp_of(&local->soft)->transport, route, packets, count);
}
