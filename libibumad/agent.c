/* An agent sends one class of MADs, and receives its responses and the requests that it claims. */
#include <assert.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>

#include <infiniband/umad_types.h>

#include "libibumad/report.h"

#define METHODS 128
#define MOST_OUI 0xffffff

/* <rdma/ib_user_mad.h> has these, and another struct ib_user_mad than ours. */
struct ib_user_mad_reg_req {
	uint32_t id;
	unsigned long method_mask[METHODS / LONG_BIT] __attribute__((packed, aligned(4)));
	uint8_t qpn, mgmt_class, mgmt_class_version, oui[3], rmpp_version;
};

struct ib_user_mad_reg_req2 {
	uint32_t id, qpn;
	uint8_t mgmt_class, mgmt_class_version;
	uint16_t unused;
	uint32_t flags;
	__aligned_u64 method_mask[2];
	uint32_t oui;
	uint8_t rmpp_version, reserved[3];
};

static_assert(sizeof(struct ib_user_mad_reg_req) == 28, "the kernel's layout");
static_assert(sizeof(struct ib_user_mad_reg_req2) == 40, "the kernel's layout");

static uint8_t qp_of(uint8_t class)
{
	return class != UMAD_CLASS_SUBN_LID_ROUTED && class != UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool has_oui(int class)
{
	return class >= UMAD_CLASS_VENDOR_RANGE2_START && class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

static const char *why_refused(int error, uint8_t class)
{
	if (error == EPROTONOSUPPORT && !qp_of(class))
		return "; the port has no subnet management, as on Ethernet or a virtual function";
	if (error == ENOMEM)
		return "; a port that is opened once holds 32 agents";
	if (error == EINVAL)
		return "; another agent has one of the methods, or the class does not allow this "
		       "version, RMPP version or OUI";
	return "";
}

static int explain_refusal(int portid, const struct umad_reg_attr *attr)
{
	return mad_because(errno, "port %d refused an agent for class 0x%02x, version %u: %m%s",
			   portid, attr->mgmt_class, attr->mgmt_class_version,
			   why_refused(errno, attr->mgmt_class));
}

/* By the first ioctl, which is all that ibsim has. */
static int register_plainly(int portid, const struct umad_reg_attr *attr, uint32_t *agent)
{
	struct ib_user_mad_reg_req request = {
		.qpn = qp_of(attr->mgmt_class),
		.mgmt_class = attr->mgmt_class,
		.mgmt_class_version = attr->mgmt_class_version,
		.oui = { attr->oui >> 16, attr->oui >> 8, attr->oui },
		.rmpp_version = attr->rmpp_version,
	};

	for (int bit = 0; bit < METHODS; bit += LONG_BIT)
		request.method_mask[bit / LONG_BIT] = attr->method_mask[bit / 64] >> bit % 64;
	if (ioctl(portid, IB_USER_MAD_REGISTER_AGENT, &request))
		return explain_refusal(portid, attr);
	*agent = request.id;
	return 0;
}

static int register_with_mask(const char *call, int portid, struct umad_reg_attr *attr,
			      const long *mask)
{
	uint32_t agent = 0;
	int error;

	for (int bit = 0; mask && bit < METHODS; bit += LONG_BIT)
		attr->method_mask[bit / 64] |= (uint64_t)(unsigned long)mask[bit / LONG_BIT]
					       << bit % 64;
	error = register_plainly(portid, attr, &agent);
	if (mad_result(call, error))
		return -EPERM;
	mad_debug(call, "port %d, agent %u: class 0x%02x", portid, agent, attr->mgmt_class);
	return (int)agent;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	struct umad_reg_attr attr = {
		.mgmt_class = (uint8_t)mgmt_class,
		.mgmt_class_version = (uint8_t)mgmt_version,
		.oui = UMAD_OPENIB_OUI,
		.rmpp_version = rmpp_version,
	};

	return register_with_mask(__func__, portid, &attr, method_mask);
}

int umad_register_oui(int portid, int mgmt_class, uint8_t rmpp_version, uint8_t oui[3],
		      long method_mask[16 / sizeof(long)])
{
	struct umad_reg_attr attr = {
		.mgmt_class = (uint8_t)mgmt_class,
		.mgmt_class_version = 1,
		.rmpp_version = rmpp_version,
	};

	if (mad_require(oui))
		return mad_result(__func__, EINVAL);
	if (!has_oui(mgmt_class))
		return mad_result(__func__,
				  mad_because(EINVAL, "mgmt_class is 0x%02x, not from 0x30 to 0x4f",
					      mgmt_class));
	attr.oui = oui[0] << 16 | oui[1] << 8 | oui[2];
	return register_with_mask(__func__, portid, &attr, method_mask);
}

static int register_with_flags(int portid, struct umad_reg_attr *attr, uint32_t *agent)
{
	struct ib_user_mad_reg_req2 request = {
		.qpn = qp_of(attr->mgmt_class),
		.mgmt_class = attr->mgmt_class,
		.mgmt_class_version = attr->mgmt_class_version,
		.flags = attr->flags,
		.method_mask = { attr->method_mask[0], attr->method_mask[1] },
		/* The kernel would judge it for any class. */
		.oui = has_oui(attr->mgmt_class) ? attr->oui : 0,
		.rmpp_version = attr->rmpp_version,
	};
	uint32_t wanted = attr->flags;

	if (!ioctl(portid, IB_USER_MAD_REGISTER_AGENT2, &request)) {
		*agent = request.id;
		return 0;
	}
	/* A kernel that lacks this ioctl gives one of these two. */
	if (errno != ENOTTY && errno != EINVAL)
		return explain_refusal(portid, attr);
	if (!wanted)
		return register_plainly(portid, attr, agent);
	/* One that has it answers a flag that it does not know with those that it does. */
	attr->flags = request.flags == wanted ? 0 : request.flags;
	if (errno == EINVAL && !attr->flags)
		return explain_refusal(portid, attr);
	return mad_because(errno, "attr->flags is 0x%x, and the kernel supports 0x%x", wanted,
			   attr->flags);
}

int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
	int error = mad_require(attr) ?: mad_require(agent_id);

	if (!error && has_oui(attr->mgmt_class) && (!attr->oui || attr->oui > MOST_OUI))
		error = mad_because(EINVAL, "attr->oui is 0x%x; class 0x%02x needs 1 to 0x%x",
				    attr->oui, attr->mgmt_class, MOST_OUI);
	error = error ?: register_with_flags(port_fd, attr, agent_id);
	if (!error)
		mad_debug(__func__, "port %d, agent %u: class 0x%02x", port_fd, *agent_id,
			  attr->mgmt_class);
	return -mad_result(__func__, error);
}

int umad_unregister(int portid, int agentid)
{
	uint32_t agent = agentid;

	mad_debug(__func__, "port %d, agent %d", portid, agentid);
	if (!ioctl(portid, IB_USER_MAD_UNREGISTER_AGENT, &agent))
		return 0;
	mad_report(__func__, mad_because(errno, "port %d has no agent %d: %m", portid, agentid));
	return -1;
}
