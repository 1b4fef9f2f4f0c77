/* Sentences for the kernel's errno values and error events. */
#include "common/cm_reasons.h"
#include "librdmacm/ucma/endpoint.h"

#define DEVICE_REMOVED "the id's device has been removed; destroy the id and what uses the device"

int ucma_fail(struct vb_cm_text *why, int error, const char *action)
{
	switch (error) {
	case ENXIO:
		return vb_cm_fail(why, error, DEVICE_REMOVED);
	case EACCES:
		return vb_cm_fail(why, error, UCMA_NEW_CREDENTIALS);
	case ENOSYS:
		return vb_cm_fail(why, error,
				  "the kernel cannot %s: it is too old, or the device lacks that",
				  action);
	default:
		return vb_cm_fail(why, error, "the kernel refused to %s: %s", action,
				  strerror(error));
	}
}

const char *ucma_address_cause(int error)
{
	switch (error) {
	case ENODEV:
		return "the route to that address leaves by an interface that is on no RDMA "
		       "device; compare `ip route get` with `rdma link`";
	case ENETUNREACH:
	case EHOSTUNREACH:
	case EADDRNOTAVAIL:
		return "this host has no route to that address, or none from the id's source";
	case ETIMEDOUT:
	case ENODATA:
		return "no host answered ARP or neighbour discovery within timeout_ms";
	default:
		return NULL;
	}
}

static const char *rejection_cause(int status)
{
	if (status == -ECONNREFUSED)
		return "nobody listens at that TCP port, or the peer process rejected it";
	if (status == -ECONNRESET)
		return "the peer process rejected it, or closed the TCP connection during set-up";
	return vb_cm_reject_text(status);
}

static const char *known_cause(const struct ucma_endpoint *endpoint, enum rdma_cm_event_type type,
			       int status)
{
	switch (type) {
	case RDMA_CM_EVENT_ADDR_ERROR:
		return ucma_address_cause(-status);
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_MULTICAST_ERROR:
		if (status == -ETIMEDOUT)
			return "the subnet administrator did not answer; is a subnet manager "
			       "running?";
		if (type == RDMA_CM_EVENT_ROUTE_ERROR)
			return status == -EINVAL ? "the subnet administrator has no such path"
						 : NULL;
		if (status == -ENETRESET)
			return "the port or the subnet manager has restarted; join the group again";
		if (!status)
			return "the port has no GID from which to reach the group";
		return status == -EINVAL ? "the subnet administrator refused the join" : NULL;
	case RDMA_CM_EVENT_REJECTED:
		return rejection_cause(status);
	case RDMA_CM_EVENT_UNREACHABLE:
		if (status != -ETIMEDOUT)
			return vb_cm_lookup_text(status);
		return ucma_is_iwarp(endpoint)
			       ? "the peer did not finish the TCP or MPA handshake in time"
			       : "the peer did not answer: it has no RDMA device there, its "
				 "program is stuck, or packets are lost (RoCE v2 needs UDP port "
				 "4791)";
	case RDMA_CM_EVENT_DISCONNECTED:
		if (status == -ETIMEDOUT)
			return "the peer did not answer the disconnect";
		return status == -ECONNRESET ? "the TCP connection was reset" : NULL;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return DEVICE_REMOVED;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return "the hardware address of the id's interface has changed, as when a bond "
		       "fails over; connect again";
	default:
		return NULL;
	}
}

const char *ucma_cause(const struct ucma_endpoint *endpoint, enum rdma_cm_event_type type,
		       int status, struct vb_cm_text *text)
{
	const char *cause = known_cause(endpoint, type, status);

	if (cause || !status)
		return cause;
	if (status > 0)
		return "the peer gave a reason that InfiniBand does not define";
	snprintf(text->text, sizeof(text->text), "the kernel reports: %s", strerror(-status));
	return text->text;
}
