/* The attributes of devices and ports, and partition keys. */
#include <endian.h>
#include <string.h>

#include "libibverbs/core.h"

/* What programs from before the size was passed have room for. */
#define OLDEST_PORT_ATTR_SIZE offsetof(struct ibv_port_attr, port_cap_flags2)

void vb_copy_out(void *to, size_t to_size, const void *from, size_t from_size)
{
	memset(to, 0, to_size);
	memcpy(to, from, vb_min(to_size, from_size));
}

int vb_query_device(const char *call, struct ibv_context *context, struct ibv_device_attr_ex *attr)
{
	int error;

	memset(attr, 0, sizeof(*attr));
	error = vb_require(call, context) ?: vb_invoke(call, context, device.query, context, attr);
	/* The wider fields repeat the narrow ones. */
	attr->device_cap_flags_ex |= attr->orig_attr.device_cap_flags;
	attr->phys_port_cnt_ex = attr->phys_port_cnt_ex ?: attr->orig_attr.phys_port_cnt;
	return error;
}

static int report_device(const char *call, struct ibv_context *context, void *attr, size_t size)
{
	struct ibv_device_attr_ex newest;
	int error = vb_require(call, attr) ?: vb_check_size(call, size, sizeof(newest.orig_attr));

	error = error ?: vb_query_device(call, context, &newest);
	if (!error)
		vb_copy_out(attr, size, &newest, sizeof(newest));
	return error;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	return vb_as_errno(report_device(__func__, context, device_attr, sizeof(*device_attr)));
}

static int query_device_ex(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	const char *call = "ibv_query_device_ex";
	int error = vb_check_flags(call, "input->comp_mask", input ? input->comp_mask : 0, 0);

	return vb_as_errno(error ?: report_device(call, context, attr, size));
}

int vb_query_port(const char *call, struct ibv_context *context, uint32_t port,
		  struct ibv_port_attr *attr)
{
	int error = vb_require(call, context);

	memset(attr, 0, sizeof(*attr));
	return error ?: vb_invoke(call, context, device.query_port, context, port, attr);
}

static int query_port_ex(struct ibv_context *context, uint8_t port_num,
			 struct ibv_port_attr *port_attr, size_t size)
{
	const char *call = "ibv_query_port";
	struct ibv_port_attr newest;
	int error = vb_require(call, port_attr) ?: vb_check_size(call, size, OLDEST_PORT_ATTR_SIZE);

	error = error ?: vb_query_port(call, context, port_num, &newest);
	if (!error)
		vb_copy_out(port_attr, size, &newest, sizeof(newest));
	return vb_as_errno(error);
}

#undef ibv_query_port

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
		   struct _compat_ibv_port_attr *port_attr)
{
	return query_port_ex(context, port_num, (struct ibv_port_attr *)port_attr,
			     OLDEST_PORT_ATTR_SIZE);
}

/* Widths and speeds are coded as one bit each. Returns 0 for a code that `values` lacks. */
static unsigned int decode(uint32_t code, const uint16_t *values, size_t count)
{
	for (size_t bit = 0; bit < count; bit++) {
		if (code == 1U << bit)
			return values[bit];
	}
	return 0;
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
	static const uint16_t lanes[] = { 1, 4, 8, 12, 2 };
	/* In 100 Mb/s: SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR. */
	static const uint16_t lane_speeds[] = { 25, 50, 100, 100, 140, 250, 500, 1000, 2000 };
	struct ibv_port_attr port;
	uint32_t speed_code;
	uint64_t speed;
	int error = vb_require(__func__, port_speed);

	error = error ?: vb_query_port(__func__, context, port_num, &port);
	if (error)
		return vb_as_errno(error);
	if (port.state == IBV_PORT_DOWN) {
		*port_speed = 0;
		return 0;
	}
	speed_code = port.active_speed_ex ?: port.active_speed;
	speed = decode(port.active_width, lanes, VB_ARRAY_SIZE(lanes)) *
		decode(speed_code, lane_speeds, VB_ARRAY_SIZE(lane_speeds));
	if (!speed)
		return vb_as_errno(vb_fail(EOPNOTSUPP,
					   "%s(port %u): width %u with speed %u is no known rate",
					   __func__, port_num, port.active_width, speed_code));
	*port_speed = speed;
	return 0;
}

static int query_pkey(const char *call, struct ibv_context *context, uint32_t port, int index,
		      __be16 *pkey)
{
	int error = vb_require(call, context) ?: vb_require(call, pkey);

	error = error ?: vb_check_index(call, index);
	return error ?: vb_invoke(call, context, device.query_pkey, context, port, index, pkey);
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	return vb_as_minus_one(query_pkey(__func__, context, port_num, index, pkey));
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
	struct ibv_port_attr port;
	int error = vb_query_port(__func__, context, port_num, &port);

	for (int index = 0; !error && index < port.pkey_tbl_len; index++) {
		__be16 entry;

		error = query_pkey(__func__, context, port_num, index, &entry);
		if (!error && entry == pkey)
			return index;
	}
	if (!error)
		error = vb_fail(ENOENT, "%s(port %u): the table has no P_Key 0x%04x", __func__,
				port_num, be16toh(pkey));
	return vb_as_minus_one(error);
}

/* The cycles come whole in tv_nsec, as programs expect. */
static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	const char *call = "ibv_query_rt_values_ex";
	int error = vb_needs(call, context, device.read_cycles) ?: vb_require(call, values);
	uint64_t cycles = 0;

	if (!error)
		error = vb_check_flags(call, "comp_mask", values->comp_mask,
				       IBV_VALUES_MASK_RAW_CLOCK);
	if (error || !values->comp_mask)
		return vb_as_errno(error);
	error = vb_invoke(call, context, device.read_cycles, context, &cycles);
	if (!error)
		values->raw_clock = (struct timespec){ .tv_nsec = (long)cycles };
	return vb_as_errno(error);
}

void vb_offer_query(struct verbs_context *verbs)
{
	verbs->context.ops._compat_query_device = ibv_query_device;
	verbs->context.ops._compat_query_port = ibv_query_port;
	verbs->query_device_ex = query_device_ex;
	verbs->query_port = query_port_ex;
	verbs->query_rt_values = query_rt_values;
}
