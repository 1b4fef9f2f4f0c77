#include "utils/pingpong/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "utils/pingpong/support.h"
#include "utils/tool/device.h"
#include "utils/tool/verbs.h"

static bool query_device(struct endpoint *endpoint)
{
	const struct options *options = endpoint->options;
	struct ibv_context *context = endpoint->context;
	struct ibv_device_attr_ex device = { 0 };
	struct ibv_port_attr port;

	if (!tool_check(ibv_query_device_ex(context, NULL, &device),
			"Couldn't query device for its features") ||
	    !tool_check(ibv_query_port(context, options->port, &port), "Couldn't get port info"))
		return false;
	if (options->gid_index != NO_GID &&
	    ibv_query_gid(context, options->port, options->gid_index, &endpoint->address.gid))
		return tool_fail("can't read sgid of index %d", options->gid_index);
	endpoint->address.lid = port.lid;
	endpoint->clock_mask = device.completion_timestamp_mask;
	return support_check(context->device, &device, &port, options);
}

static bool create_pd(struct endpoint *endpoint)
{
	struct ibv_parent_domain_init_attr parent = {
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOW_CC_UNPROTECTED_ALLOC,
	};

	endpoint->pd = ibv_alloc_pd(endpoint->context);
	if (!endpoint->pd)
		return tool_fail("Couldn't allocate PD");
	if (!endpoint->options->unprotected)
		return true;
	parent.pd = endpoint->inner_pd = endpoint->pd;
	endpoint->pd = ibv_alloc_parent_domain(endpoint->context, &parent);
	return endpoint->pd || support_fail(endpoint->context, "Couldn't allocate parent domain",
					    "-U", "parent domains");
}

static bool create_cq(struct endpoint *endpoint)
{
	const struct options *options = endpoint->options;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = options->receive_depth + options->lanes,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};

	if (options->events) {
		attr.channel = endpoint->channel = ibv_create_comp_channel(endpoint->context);
		if (!endpoint->channel)
			return tool_fail("Couldn't create completion channel");
	}
	if (options->timestamps) {
		endpoint->cq_ex = ibv_create_cq_ex(endpoint->context, &attr);
		endpoint->cq = ibv_cq_ex_to_cq(endpoint->cq_ex);
	} else {
		endpoint->cq = ibv_create_cq(endpoint->context, attr.cqe, NULL, attr.channel, 0);
	}
	return endpoint->cq || tool_fail("Couldn't create CQ");
}

/*
 * rdma-core's server takes its QPs in turn to reach any client, so the clients of a host must share
 * a domain, by this file. With -1 the domain is this process's alone, which is enough for one.
 */
static int open_domain_file(const struct endpoint *endpoint)
{
	if (!endpoint->options->host)
		return -1;
	return open("/tmp/xrc_domain", O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
		    S_IRUSR);
}

static bool create_xrc_srq(struct endpoint *endpoint, struct ibv_srq_attr size)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = open_domain_file(endpoint),
		.oflags = O_CREAT,
	};
	struct ibv_srq_init_attr_ex attr = {
		.attr = size,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = endpoint->pd,
		.cq = endpoint->cq,
	};

	attr.xrcd = endpoint->xrcd = ibv_open_xrcd(endpoint->context, &domain);
	vb_fd_close(&domain.fd);
	if (!endpoint->xrcd)
		return tool_fail("Couldn't Open the XRC Domain %d", errno);
	endpoint->srq = ibv_create_srq_ex(endpoint->context, &attr);
	if (!endpoint->srq)
		return tool_fail("Couldn't create SRQ");
	return tool_check(ibv_get_srq_num(endpoint->srq, &endpoint->address.srq_num),
			  "Couldn't get SRQ num");
}

static bool create_srq(struct endpoint *endpoint)
{
	const struct options *options = endpoint->options;
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = options->receive_depth,
						    .max_sge = 1 } };

	if (is_xrc(options->variant))
		return create_xrc_srq(endpoint, attr.attr);
	endpoint->srq = ibv_create_srq(endpoint->pd, &attr);
	return endpoint->srq || tool_fail("Couldn't create SRQ");
}

static bool open_lanes(struct endpoint *endpoint)
{
	endpoint->lanes = calloc(endpoint->options->lanes, sizeof(*endpoint->lanes));
	if (!endpoint->lanes)
		return tool_complain("out of memory");
	while (endpoint->open_lanes < endpoint->options->lanes)
		if (!lane_open(&endpoint->lanes[endpoint->open_lanes++], endpoint))
			return false;
	return true;
}

bool endpoint_open(struct endpoint *endpoint, const struct options *options)
{
	*endpoint = (struct endpoint){ .options = options,
				       .context = tool_open_device(options->device) };
	return endpoint->context && query_device(endpoint) && create_pd(endpoint) &&
	       buffer_create(&endpoint->buffer, endpoint->pd, options) && create_cq(endpoint) &&
	       (!options->variant->shared_receives || create_srq(endpoint)) && open_lanes(endpoint);
}

bool endpoint_close(struct endpoint *endpoint)
{
	bool closed = true;

	while (endpoint->open_lanes)
		closed &= lane_close(&endpoint->lanes[--endpoint->open_lanes]);
	free(endpoint->lanes);
	return closed && RELEASE(ibv_destroy_srq, endpoint->srq, "Couldn't destroy SRQ") &&
	       RELEASE(ibv_close_xrcd, endpoint->xrcd, "Couldn't close the XRC Domain") &&
	       RELEASE(ibv_destroy_cq, endpoint->cq, "Couldn't destroy CQ") &&
	       RELEASE(ibv_destroy_comp_channel, endpoint->channel,
		       "Couldn't destroy completion channel") &&
	       buffer_destroy(&endpoint->buffer) &&
	       RELEASE(ibv_dealloc_pd, endpoint->pd, "Couldn't deallocate PD") &&
	       RELEASE(ibv_dealloc_pd, endpoint->inner_pd, "Couldn't deallocate base PD") &&
	       RELEASE(ibv_close_device, endpoint->context, "Couldn't release context");
}
