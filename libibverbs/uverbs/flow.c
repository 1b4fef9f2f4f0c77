/* Flow steering, and the counters that a flow can feed. */
#include "libibverbs/uverbs/diagnose.h"

struct flow_request {
	uint64_t bytes[(sizeof(struct ib_uverbs_create_flow) +
			VB_MAX_FLOW_SPECS * sizeof(struct ib_uverbs_flow_spec_ipv6)) /
		       sizeof(uint64_t)];
};

/* Returns the size. After its header, a filter is a value and a mask, each padded to 4 bytes. */
static size_t put_spec(char *to, const struct vb_flow_spec *spec)
{
	struct ib_uverbs_flow_spec_hdr header = { .type = spec->type };
	size_t half = VB_ALIGN_UP(spec->filter_size, 4), body = 2 * half;
	char *first = to + sizeof(header);
	uint32_t number;

	/* The kernel has only the longer IPv4 filter, and takes the shorter as its start. */
	if ((spec->type & ~IBV_FLOW_SPEC_INNER) == IBV_FLOW_SPEC_IPV4_EXT)
		header.type = IBV_FLOW_SPEC_IPV4 | (spec->type & IBV_FLOW_SPEC_INNER);
	if (spec->type == IBV_FLOW_SPEC_ACTION_TAG || spec->type == IBV_FLOW_SPEC_ACTION_COUNT) {
		number = spec->counters ? vb_counters_handle(spec->counters) : spec->tag;
		memcpy(first, &number, sizeof(number));
		body = sizeof(struct ib_uverbs_flow_spec_action_tag) - sizeof(header);
	} else if (half) {
		memcpy(first, spec->value, spec->filter_size);
		memcpy(first + half, spec->mask, spec->filter_size);
	}
	header.size = sizeof(header) + body;
	memcpy(to, &header, sizeof(header));
	return header.size;
}

static int send_flow(struct ibv_qp *qp, const struct vb_flow_rule *rule, uint32_t *handle)
{
	struct flow_request room = { 0 };
	struct ib_uverbs_create_flow *request = (struct ib_uverbs_create_flow *)&room;
	struct ib_uverbs_flow_attr *attr = &request->flow_attr;
	struct ib_uverbs_create_flow_resp response = { 0 };
	struct vb_command command = { VB_ASK_EX(CREATE_FLOW, *request, response) };
	int error;

	request->qp_handle = qp->handle;
	attr->type = rule->attr.type;
	attr->priority = rule->attr.priority;
	attr->num_of_specs = rule->attr.num_of_specs;
	attr->port = rule->attr.port;
	attr->flags = rule->attr.flags;
	for (unsigned i = 0; i < attr->num_of_specs; i++)
		attr->size +=
			put_spec((char *)&room + sizeof(*request) + attr->size, &rule->specs[i]);
	command.request_size += attr->size;
	error = vb_command_run(qp->context, &command);
	*handle = response.flow_handle;
	return error;
}

static int create_flow(struct ibv_qp *qp, const struct vb_flow_rule *rule,
		       struct ibv_flow **created)
{
	const struct vb_call call = vb_call("ibv_create_flow", "QP", qp->qp_num);
	struct ibv_flow *flow;
	int error = vb_allocate(call.text, flow);

	if (error)
		return error;
	error = send_flow(qp, rule, &flow->handle);
	if (error == EPERM)
		vb_explain("%s: steering needs CAP_NET_RAW", call.text);
	else if (error == EINVAL && qp->qp_type != IBV_QPT_UD && qp->qp_type != IBV_QPT_RAW_PACKET)
		vb_explain("%s: it is of type %s; steering needs UD or RAW_PACKET", call.text,
			   vb_qp_type_name(qp->qp_type));
	else if (error != EINVAL || !vb_blame_port(call.text, qp->context, "port", rule->attr.port))
		vb_explained(call.text, qp->context, error, NULL);
	return vb_hand_over(error, flow, created);
}

static int destroy_flow(struct ibv_flow *flow)
{
	const struct ib_uverbs_destroy_flow request = { .flow_handle = flow->handle };
	int error = vb_run_ending(flow->context, VB_TELL_EX(DESTROY_FLOW, request));

	return vb_free_unless(vb_explained("ibv_destroy_flow", flow->context, error, NULL), flow);
}

static int create_counters(struct ibv_context *context, struct ibv_counters **created)
{
	const char *call = "ibv_create_counters";
	struct vb_uverbs_counters *counters;
	uint32_t handle = 0;
	const struct vb_field fields[] = { VB_NEW(CREATE_COUNTERS_HANDLE, handle) };
	int error = vb_allocate(call, counters);

	if (error)
		return error;
	error = vb_run(context, VB_METHOD(COUNTERS, COUNTERS_CREATE, fields));
	counters->handle = handle;
	return vb_hand_over(vb_explained(call, context, error, NULL), counters, created);
}

static int read_counters(struct ibv_counters *counters, uint64_t *values, uint32_t count,
			 uint32_t flags)
{
	const struct vb_field fields[] = {
		VB_OBJECT(READ_COUNTERS_HANDLE, vb_counters_handle(counters)),
		VB_BYTES(READ_COUNTERS_BUFF, OUT, values, (uint64_t)count * sizeof(*values)),
		VB_IN(READ_COUNTERS_FLAGS, flags),
	};
	int error = vb_run(counters->context, VB_METHOD(COUNTERS, COUNTERS_READ, fields));

	if (error == EINVAL)
		return vb_fail(error,
			       "ibv_read_counters: no flow feeds them, or ncounters, %u, is "
			       "too few",
			       count);
	return vb_explained("ibv_read_counters", counters->context, error, NULL);
}

static int destroy_counters(struct ibv_counters *counters)
{
	const struct vb_field fields[] = {
		VB_OBJECT(DESTROY_COUNTERS_HANDLE, vb_counters_handle(counters)),
	};
	int error = vb_run(counters->context, VB_METHOD(COUNTERS, COUNTERS_DESTROY, fields));

	return vb_free_unless(vb_explained("ibv_destroy_counters", counters->context,
					   vb_gone_is_fine(counters->context, error), "a flow"),
			      counters);
}

const struct vb_ops vb_plain_flow_ops = {
	.flow = { .create = create_flow, .destroy = destroy_flow },
	.counters = { .create = create_counters,
		      .read = read_counters,
		      .destroy = destroy_counters },
};
