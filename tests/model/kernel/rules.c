/* Flow rules, which steer a frame to a raw packet QP. They match only its Ethernet header. */
#include "tests/model/kernel/kernel.h"

#define VLAN_TYPE 0x8100
#define LAST_PRIORITY 7

/* Newest last. */
static struct vb_list rules = VB_LIST_INIT(rules);

static int take_match(const struct call *call, struct rule *rule)
{
	const struct ib_uverbs_create_flow *request = call->request;
	const struct ib_uverbs_flow_attr *attr = &request->flow_attr;
	const struct ib_uverbs_flow_spec_eth *spec = (const void *)(request + 1);

	if (attr->size > call->request_size - sizeof(*request) ||
	    !attr->size != !attr->num_of_specs)
		return EINVAL;
	if (!attr->num_of_specs)
		return 0;
	if (attr->num_of_specs > 1 || spec->type != IBV_FLOW_SPEC_ETH)
		return EOPNOTSUPP;
	if (spec->reserved || spec->size != attr->size || spec->size != sizeof(*spec))
		return EINVAL;
	rule->value = spec->val;
	rule->mask = spec->mask;
	return 0;
}

int create_rule(struct call *call)
{
	const struct ib_uverbs_create_flow *request = call->request;
	const struct ib_uverbs_flow_attr *attr = &request->flow_attr;
	struct ib_uverbs_create_flow_resp *response = call->response;
	struct object *object, *qp = object_find(call, QP, request->qp_handle);
	struct rule rule = { .priority = attr->priority };
	int error;

	if (!qp || request->comp_mask || attr->reserved[0] || attr->reserved[1] ||
	    attr->port != MODEL_PORT)
		return EINVAL;
	if (qp->qp.type != IBV_QPT_RAW_PACKET || attr->type != IBV_FLOW_ATTR_NORMAL || attr->flags)
		return EOPNOTSUPP;
	if (attr->priority > LAST_PRIORITY)
		return ENOMEM;
	error = take_match(call, &rule);
	if (error)
		return error;
	object = object_create(call, RULE);
	if (!object)
		return ENOMEM;
	rule.qp = &qp->qp;
	object->rule = rule;
	object_use(object, qp);
	vb_list_append(&rules, &object->rule.node);
	response->flow_handle = object->handle;
	return 0;
}

int destroy_rule(struct call *call)
{
	const struct ib_uverbs_destroy_flow *request = call->request;

	return request->comp_mask ? EINVAL : object_destroy(call, RULE, request->flow_handle, NULL);
}

static bool matches(const struct rule *rule, const uint8_t *frame)
{
	const uint8_t *value = (const void *)&rule->value, *mask = (const void *)&rule->mask;
	bool tagged = (frame[12] << 8 | frame[13]) == VLAN_TYPE;
	/* In a filter's order: both MACs, the type, then the tag. */
	uint8_t fields[sizeof(rule->value)] = { 0 };

	if (rule->mask.vlan_tag && !tagged)
		return false;
	memcpy(fields, frame, 12);
	memcpy(fields + 12, frame + (tagged ? 16 : 12), 2);
	if (tagged)
		memcpy(fields + 14, frame + 14, 2);
	for (size_t i = 0; i < sizeof(fields); i++)
		if ((fields[i] ^ value[i]) & mask[i])
			return false;
	return true;
}

struct qp *rules_steer(const uint8_t *frame)
{
	const struct rule *rule, *best = NULL;

	vb_list_for_each(rule, &rules, node)
		if (matches(rule, frame) && (!best || rule->priority < best->priority))
			best = rule;
	return best ? best->qp : NULL;
}
