/* The ioctl. A method's attributes are laid out as the write format has them, for one handler. */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "tests/model/kernel/kernel.h"

#define MAX_ATTRIBUTES 64
#define MAX_FIELDS 16

struct method {
	struct call *call;
	/* Of the program's attributes. */
	uint64_t address;
	unsigned count;
	struct ib_uverbs_attr attrs[MAX_ATTRIBUTES];
};

enum role {
	END,
	INPUT,
	HANDLE,
	EVENT_FD,
	OUTPUT,
	NEW_HANDLE,
	NEW_FD
};

/* An attribute, and its place in the request or the response. */
struct field {
	enum role role;
	uint16_t id, offset, size;
	bool required;
};

struct translation {
	uint16_t object, id;
	handler *run;
	struct field fields[MAX_FIELDS];
};

static struct ib_uverbs_attr *find(struct method *method, uint16_t id)
{
	for (unsigned i = 0; i < method->count; i++) {
		if (method->attrs[i].attr_id == id)
			return &method->attrs[i];
	}
	return NULL;
}

static uint64_t address_of(const struct method *method, const struct ib_uverbs_attr *attr)
{
	return method->address + (attr - method->attrs) * sizeof(*attr);
}

static uint64_t data_address(const struct method *method, const struct ib_uverbs_attr *attr)
{
	return address_of(method, attr) + offsetof(struct ib_uverbs_attr, data);
}

static bool write_back(const struct method *method, const struct ib_uverbs_attr *attr)
{
	return !copy_out(method->call, (struct span){ address_of(method, attr), sizeof(*attr) },
			 attr);
}

static struct span input(struct method *method, uint16_t id)
{
	const struct ib_uverbs_attr *attr = find(method, id);

	if (!attr)
		return (struct span){ 0 };
	return (struct span){ attr->len > 8 ? attr->data : data_address(method, attr), attr->len };
}

static struct span output(struct method *method, uint16_t id)
{
	struct ib_uverbs_attr *attr = find(method, id);

	if (!attr)
		return (struct span){ 0 };
	attr->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	write_back(method, attr);
	return (struct span){ attr->data, attr->len };
}

bool method_value(struct method *method, uint16_t id, uint64_t *value)
{
	const struct ib_uverbs_attr *attr = find(method, id);
	uint32_t narrow;

	if (!attr)
		return false;
	memcpy(&narrow, &attr->data, sizeof(narrow));
	*value = attr->len == sizeof(narrow) ? narrow : attr->data;
	return true;
}

bool method_put(struct method *method, uint16_t id, const void *data, size_t size)
{
	struct span to = output(method, id);

	to.size = MIN(to.size, size);
	return find(method, id) && !copy_out(method->call, to, data);
}

bool method_put_handle(struct method *method, uint16_t id, uint32_t handle)
{
	struct ib_uverbs_attr *attr = find(method, id);

	if (attr)
		attr->data = handle;
	return attr && write_back(method, attr);
}

/* The method says by attributes and flags what the request has fields for. */
static int create_qp_by_method(struct call *call)
{
	struct ib_uverbs_ex_create_qp *request = call->request;

	request->is_srq = request->srq_handle != NO_HANDLE;
	request->sq_sig_all = !!(request->create_flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL);
	request->create_flags &= ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	return create_qp(call);
}

#define OPTIONAL false
#define REQUIRED true
#define METHOD(object, id) UVERBS_OBJECT_##object, UVERBS_METHOD_##id
/* clang-format off */
#define BYTES(role, id, type, member, size, required)                                              \
	{ role, UVERBS_ATTR_##id, offsetof(struct ib_uverbs_##type, member), size, required }
#define FIELD(role, id, type, member, required)                                                    \
	BYTES(role, id, type, member, sizeof(((struct ib_uverbs_##type *)0)->member), required)
#define WHOLE(id, type) { OUTPUT, UVERBS_ATTR_##id, 0, sizeof(struct ib_uverbs_##type), REQUIRED }
#define BARE(role, id, required) { role, UVERBS_ATTR_##id, 0, 0, required }
#define CAPACITIES sizeof(struct ib_uverbs_qp_cap)

static const struct translation translations[] = {
	{ METHOD(DEVICE, GET_CONTEXT), get_context, {
		FIELD(OUTPUT, GET_CONTEXT_NUM_COMP_VECTORS, get_context_resp, num_comp_vectors,
		      OPTIONAL),
		BYTES(OUTPUT, GET_CONTEXT_CORE_SUPPORT, get_context_resp, driver_data, 8,
		      OPTIONAL) } },
	{ METHOD(ASYNC_EVENT, ASYNC_EVENT_ALLOC), create_async_events, {
		BARE(NEW_FD, ASYNC_EVENT_ALLOC_FD_HANDLE, REQUIRED) } },
	{ METHOD(DEVICE, QUERY_PORT), query_port, {
		FIELD(INPUT, QUERY_PORT_PORT_NUM, query_port, port_num, REQUIRED),
		WHOLE(QUERY_PORT_RESP, query_port_resp_ex) } },
	{ METHOD(DEVICE, QUERY_GID_ENTRY), query_gid, {
		FIELD(INPUT, QUERY_GID_ENTRY_PORT, gid_entry, port_num, REQUIRED),
		FIELD(INPUT, QUERY_GID_ENTRY_GID_INDEX, gid_entry, gid_index, REQUIRED),
		FIELD(INPUT, QUERY_GID_ENTRY_FLAGS, gid_entry, gid_type, REQUIRED),
		WHOLE(QUERY_GID_ENTRY_RESP_ENTRY, gid_entry) } },
	{ METHOD(PD, PD_DESTROY), destroy_pd, {
		FIELD(HANDLE, DESTROY_PD_HANDLE, dealloc_pd, pd_handle, REQUIRED) } },
	{ METHOD(XRCD, XRCD_DESTROY), close_xrcd, {
		FIELD(HANDLE, DESTROY_XRCD_HANDLE, close_xrcd, xrcd_handle, REQUIRED) } },
	{ METHOD(AH, AH_DESTROY), destroy_ah, {
		FIELD(HANDLE, DESTROY_AH_HANDLE, destroy_ah, ah_handle, REQUIRED) } },
	{ METHOD(FLOW, FLOW_DESTROY), destroy_rule, {
		FIELD(HANDLE, DESTROY_FLOW_HANDLE, destroy_flow, flow_handle, REQUIRED) } },
	{ METHOD(MR, MR_DESTROY), destroy_region, {
		FIELD(HANDLE, DESTROY_MR_HANDLE, dereg_mr, mr_handle, REQUIRED) } },
	{ METHOD(MW, MW_DESTROY), destroy_window, {
		FIELD(HANDLE, DESTROY_MW_HANDLE, dealloc_mw, mw_handle, REQUIRED) } },
	{ METHOD(CQ, CQ_CREATE), create_cq, {
		FIELD(INPUT, CREATE_CQ_CQE, ex_create_cq, cqe, REQUIRED),
		FIELD(INPUT, CREATE_CQ_USER_HANDLE, ex_create_cq, user_handle, REQUIRED),
		FIELD(HANDLE, CREATE_CQ_COMP_CHANNEL, ex_create_cq, comp_channel, OPTIONAL),
		FIELD(INPUT, CREATE_CQ_COMP_VECTOR, ex_create_cq, comp_vector, REQUIRED),
		FIELD(INPUT, CREATE_CQ_FLAGS, ex_create_cq, flags, OPTIONAL),
		BARE(EVENT_FD, CREATE_CQ_EVENT_FD, OPTIONAL),
		FIELD(NEW_HANDLE, CREATE_CQ_HANDLE, create_cq_resp, cq_handle, REQUIRED),
		FIELD(OUTPUT, CREATE_CQ_RESP_CQE, create_cq_resp, cqe, REQUIRED) } },
	{ METHOD(CQ, CQ_DESTROY), destroy_cq, {
		FIELD(HANDLE, DESTROY_CQ_HANDLE, destroy_cq, cq_handle, REQUIRED),
		WHOLE(DESTROY_CQ_RESP, destroy_cq_resp) } },
	{ METHOD(SRQ, SRQ_CREATE), create_srq, {
		FIELD(HANDLE, CREATE_SRQ_PD_HANDLE, create_xsrq, pd_handle, REQUIRED),
		FIELD(HANDLE, CREATE_SRQ_XRCD_HANDLE, create_xsrq, xrcd_handle, OPTIONAL),
		FIELD(HANDLE, CREATE_SRQ_CQ_HANDLE, create_xsrq, cq_handle, OPTIONAL),
		FIELD(INPUT, CREATE_SRQ_TYPE, create_xsrq, srq_type, REQUIRED),
		FIELD(INPUT, CREATE_SRQ_USER_HANDLE, create_xsrq, user_handle, REQUIRED),
		FIELD(INPUT, CREATE_SRQ_MAX_WR, create_xsrq, max_wr, REQUIRED),
		FIELD(INPUT, CREATE_SRQ_MAX_SGE, create_xsrq, max_sge, REQUIRED),
		FIELD(INPUT, CREATE_SRQ_LIMIT, create_xsrq, srq_limit, REQUIRED),
		BARE(EVENT_FD, CREATE_SRQ_EVENT_FD, OPTIONAL),
		FIELD(NEW_HANDLE, CREATE_SRQ_HANDLE, create_srq_resp, srq_handle, REQUIRED),
		FIELD(OUTPUT, CREATE_SRQ_RESP_MAX_WR, create_srq_resp, max_wr, REQUIRED),
		FIELD(OUTPUT, CREATE_SRQ_RESP_MAX_SGE, create_srq_resp, max_sge, REQUIRED),
		FIELD(OUTPUT, CREATE_SRQ_RESP_SRQ_NUM, create_srq_resp, srqn, OPTIONAL) } },
	{ METHOD(SRQ, SRQ_DESTROY), destroy_srq, {
		FIELD(HANDLE, DESTROY_SRQ_HANDLE, destroy_srq, srq_handle, REQUIRED),
		WHOLE(DESTROY_SRQ_RESP, destroy_srq_resp) } },
	{ METHOD(QP, QP_CREATE), create_qp_by_method, {
		FIELD(HANDLE, CREATE_QP_PD_HANDLE, ex_create_qp, pd_handle, OPTIONAL),
		FIELD(HANDLE, CREATE_QP_XRCD_HANDLE, ex_create_qp, pd_handle, OPTIONAL),
		FIELD(HANDLE, CREATE_QP_SRQ_HANDLE, ex_create_qp, srq_handle, OPTIONAL),
		FIELD(HANDLE, CREATE_QP_SEND_CQ_HANDLE, ex_create_qp, send_cq_handle, OPTIONAL),
		FIELD(HANDLE, CREATE_QP_RECV_CQ_HANDLE, ex_create_qp, recv_cq_handle, OPTIONAL),
		FIELD(INPUT, CREATE_QP_USER_HANDLE, ex_create_qp, user_handle, REQUIRED),
		BYTES(INPUT, CREATE_QP_CAP, ex_create_qp, max_send_wr, CAPACITIES, REQUIRED),
		FIELD(INPUT, CREATE_QP_TYPE, ex_create_qp, qp_type, REQUIRED),
		FIELD(INPUT, CREATE_QP_FLAGS, ex_create_qp, create_flags, OPTIONAL),
		BARE(EVENT_FD, CREATE_QP_EVENT_FD, OPTIONAL),
		FIELD(NEW_HANDLE, CREATE_QP_HANDLE, create_qp_resp, qp_handle, REQUIRED),
		BYTES(OUTPUT, CREATE_QP_RESP_CAP, create_qp_resp, max_send_wr, CAPACITIES,
		      REQUIRED),
		FIELD(OUTPUT, CREATE_QP_RESP_QP_NUM, create_qp_resp, qpn, REQUIRED) } },
	{ METHOD(QP, QP_DESTROY), destroy_qp, {
		FIELD(HANDLE, DESTROY_QP_HANDLE, destroy_qp, qp_handle, REQUIRED),
		WHOLE(DESTROY_QP_RESP, destroy_qp_resp) } },
};
/* clang-format on */

static void store(void *to, size_t size, uint64_t value)
{
	const uint8_t byte = value;
	const uint32_t word = value;

	memcpy(to,
	       size == 1   ? (const void *)&byte
	       : size == 4 ? (const void *)&word
			   : &value,
	       size);
}

static int take_field(struct method *method, const struct field *field)
{
	char *place = (char *)method->call->request + field->offset;
	uint64_t value;

	if (!method_value(method, field->id, &value))
		return field->required ? EINVAL : 0;
	if (field->role == EVENT_FD)
		method->call->event_fd = value;
	if (field->role != INPUT && field->role != HANDLE)
		return 0;
	if (field->size <= sizeof(value)) {
		store(place, field->size, value);
		return 0;
	}
	if (input(method, field->id).size != field->size)
		return EINVAL;
	return copy_in(method->call, input(method, field->id), place);
}

static void give_field(struct method *method, const struct field *field)
{
	struct call *call = method->call;
	const void *place = (char *)call->response + field->offset;

	if (field->role == OUTPUT) {
		method_put(method, field->id, place, field->size);
	} else if (field->role == NEW_HANDLE) {
		method_put_handle(method, field->id, *(const uint32_t *)place);
	} else if (field->role == NEW_FD) {
		call->number_address = data_address(method, find(method, field->id));
		call->number_size = sizeof(uint64_t);
	}
}

static bool knows(const struct field *fields, uint16_t id)
{
	while (fields->role && fields->id != id)
		fields++;
	return fields->role || id == UVERBS_ATTR_UHW_IN || id == UVERBS_ATTR_UHW_OUT;
}

static int translate(struct method *method, const struct translation *how)
{
	uint64_t request[32] = { 0 }, response[32] = { 0 };
	struct call *call = method->call;
	struct buffers buffers = { .driver_in = input(method, UVERBS_ATTR_UHW_IN) };
	const struct field *field;
	int error = 0;

	for (unsigned i = 0; i < method->count; i++) {
		if ((method->attrs[i].flags & UVERBS_ATTR_F_MANDATORY) &&
		    !knows(how->fields, method->attrs[i].attr_id))
			return EPROTONOSUPPORT;
	}
	buffers.driver_out = output(method, UVERBS_ATTR_UHW_OUT);
	call->request = request;
	call->response = response;
	for (field = how->fields; field->role; field++) {
		if (field->role == HANDLE)
			store((char *)request + field->offset, field->size, NO_HANDLE);
	}
	for (field = how->fields; !error && field->role; field++)
		error = take_field(method, field);
	error = error ?: run_with_udata(call, how->run, &buffers);
	for (field = how->fields; !error && field->role; field++)
		give_field(method, field);
	call->request = call->response = NULL;
	return error;
}

static int invoke_write(struct method *method)
{
	const struct buffers buffers = { input(method, UVERBS_ATTR_CORE_IN),
					 output(method, UVERBS_ATTR_CORE_OUT),
					 input(method, UVERBS_ATTR_UHW_IN),
					 output(method, UVERBS_ATTR_UHW_OUT) };
	uint64_t number;

	if (!method_value(method, UVERBS_ATTR_WRITE_CMD, &number))
		return EINVAL;
	return run_command(method->call, number, &buffers);
}

int run_ioctl(struct call *call, uint64_t address)
{
	struct ib_uverbs_ioctl_hdr header;
	struct method method = { .call = call, .address = address + sizeof(header) };
	size_t size;

	if (getenv("MODEL_NO_IOCTL"))
		return ENOTTY;
	if (copy_in(call, (struct span){ address, sizeof(header) }, &header))
		return EFAULT;
	method.count = header.num_attrs;
	size = method.count * sizeof(method.attrs[0]);
	if (method.count > MAX_ATTRIBUTES || header.length != sizeof(header) + size ||
	    header.driver_id != device->driver_id)
		return EINVAL;
	if (header.reserved1 || header.reserved2)
		return EPROTONOSUPPORT;
	if (copy_in(call, (struct span){ method.address, size }, method.attrs))
		return EFAULT;
	if (header.object_id == UVERBS_OBJECT_DEVICE &&
	    header.method_id == UVERBS_METHOD_INVOKE_WRITE)
		return invoke_write(&method);
	for (size_t i = 0; i < VB_ARRAY_SIZE(translations); i++) {
		if (translations[i].object == header.object_id &&
		    translations[i].id == header.method_id)
			return translate(&method, &translations[i]);
	}
	if (!device->call || !((header.object_id | header.method_id) & UVERBS_ID_NS_MASK))
		return EPROTONOSUPPORT;
	if (!call->file->has_context)
		return EINVAL;
	return device->call(&call->file->context, header.object_id, header.method_id, &method);
}
