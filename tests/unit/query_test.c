/* Attributes, GIDs and partition keys, for callers of every age. */
#include <dlfcn.h>
#include <endian.h>

#include "libibverbs/undeclared.h"
#include "tests/unit/fixture.h"

static struct verbs_context *table(void)
{
	return &vb_context_of(the.context)->verbs;
}

static void set_gid(int port, int index, enum ibv_gid_type type)
{
	script->gids[port][index] = (struct ibv_gid_entry){
		.gid.global.interface_id = htobe64(10 * port + index),
		.gid_type = type,
		.ndev_ifindex = 9,
	};
}

TEST(port_attributes_fit_each_size)
{
	static const size_t sizes[] = { 48, 52, 56 };

	fill_pattern(&script->ports[2], sizeof(script->ports[2]));
	for (size_t i = 0; i < VB_ARRAY_SIZE(sizes); i++) {
		void *attr = at_page_end(sizes[i]);

		assert_int_equal(table()->query_port(the.context, 2, attr, sizes[i]), 0);
		assert_memory_equal(attr, &script->ports[2], sizes[i]);
	}
	assert_fails(table()->query_port(the.context, 2, at_page_end(44), 44), EINVAL, EINVAL,
		     "has 44 bytes; the oldest form has 48");
}

TEST(the_oldest_port_query_writes_48_bytes)
{
	void *attr = at_page_end(48);

	fill_pattern(&script->ports[1], sizeof(script->ports[1]));
	assert_int_equal((ibv_query_port)(the.context, 1, attr), 0);
	assert_memory_equal(attr, &script->ports[1], 48);
	attr = at_page_end(48);
	assert_int_equal(the.context->ops._compat_query_port(the.context, 1, attr), 0);
	assert_memory_equal(attr, &script->ports[1], 48);
}

TEST(a_newer_caller_s_extra_fields_are_zeroed)
{
	struct {
		struct ibv_port_attr attr;
		uint64_t future;
	} port = { .future = 1 };
	struct {
		struct ibv_device_attr_ex attr;
		uint64_t future;
	} device = { .future = 1 };

	assert_int_equal(table()->query_port(the.context, 1, &port.attr, sizeof(port)), 0);
	assert_int_equal(port.future, 0);
	assert_int_equal(table()->query_device_ex(the.context, NULL, &device.attr, sizeof(device)),
			 0);
	assert_int_equal(device.future, 0);
}

TEST(device_attributes_fit_each_size)
{
	const size_t oldest = sizeof(struct ibv_device_attr);
	void *attr;

	fill_pattern(&script->device, sizeof(script->device));
	script->device.device_cap_flags_ex |= script->device.orig_attr.device_cap_flags;
	for (size_t size = oldest; size <= sizeof(script->device); size += 8) {
		attr = at_page_end(size);
		assert_int_equal(table()->query_device_ex(the.context, NULL, attr, size), 0);
		assert_memory_equal(attr, &script->device, size);
	}
	attr = at_page_end(oldest);
	assert_int_equal(ibv_query_device(the.context, attr), 0);
	assert_memory_equal(attr, &script->device, oldest);
	attr = at_page_end(oldest);
	assert_int_equal(the.context->ops._compat_query_device(the.context, attr), 0);
	assert_memory_equal(attr, &script->device, oldest);
	assert_fails(table()->query_device_ex(the.context, NULL, attr, 8), EINVAL, EINVAL,
		     "8 bytes");
}

TEST(wide_device_fields_repeat_the_narrow_ones)
{
	struct ibv_query_device_ex_input input = { .comp_mask = 4 };
	struct ibv_device_attr_ex attr;

	script->device.orig_attr.device_cap_flags = IBV_DEVICE_XRC;
	script->device.device_cap_flags_ex = IBV_DEVICE_RAW_SCATTER_FCS;
	assert_int_equal(ibv_query_device_ex(the.context, NULL, &attr), 0);
	assert_int_equal(attr.device_cap_flags_ex, IBV_DEVICE_XRC | IBV_DEVICE_RAW_SCATTER_FCS);
	assert_int_equal(attr.phys_port_cnt_ex, FAKE_PORTS);
	assert_fails(table()->query_device_ex(the.context, &input, &attr, sizeof(attr)), EINVAL,
		     EINVAL, "input->comp_mask has the undefined bits 0x4");
}

TEST(port_speed_is_lanes_times_their_rate)
{
	static const struct {
		uint8_t width, speed;
		uint32_t speed_ex;
		uint64_t expected;
	} cases[] = { { 1, 1, 0, 25 },	  { 2, 32, 0, 1000 }, { 16, 64, 0, 1000 },
		      { 4, 16, 0, 1120 }, { 8, 4, 0, 1200 },  { 2, 128, 256, 8000 } };
	struct ibv_port_attr *port = &script->ports[1];
	uint64_t speed;

	for (size_t i = 0; i < VB_ARRAY_SIZE(cases); i++) {
		port->active_width = cases[i].width;
		port->active_speed = cases[i].speed;
		port->active_speed_ex = cases[i].speed_ex;
		assert_int_equal(ibv_query_port_speed(the.context, 1, &speed), 0);
		assert_int_equal(speed, cases[i].expected);
	}
	port->active_width = 3;
	assert_fails(ibv_query_port_speed(the.context, 1, &speed), EOPNOTSUPP, EOPNOTSUPP,
		     "width 3");
	port->state = IBV_PORT_DOWN;
	assert_int_equal(ibv_query_port_speed(the.context, 1, &speed), 0);
	assert_int_equal(speed, 0);
}

TEST(a_gid_comes_with_its_place)
{
	struct ibv_gid_entry entry;
	union ibv_gid gid;

	set_gid(2, 3, IBV_GID_TYPE_ROCE_V2);
	assert_int_equal(ibv_query_gid(the.context, 2, 3, &gid), 0);
	assert_int_equal(be64toh(gid.global.interface_id), 23);
	assert_int_equal(ibv_query_gid_ex(the.context, 2, 3, &entry, 0), 0);
	assert_memory_equal(&entry.gid, &gid, sizeof(gid));
	assert_int_equal(entry.port_num, 2);
	assert_int_equal(entry.gid_index, 3);
	assert_int_equal(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
	assert_int_equal(entry.ndev_ifindex, 9);
	assert_fails(ibv_query_gid(the.context, 2, -1, &gid), -1, EINVAL, "index is -1");
	assert_fails(ibv_query_gid_ex(the.context, 2, 3, &entry, 2), EINVAL, EINVAL, "flags has");
	assert_fails(_ibv_query_gid_ex(the.context, 2, 3, at_page_end(24), 0, 24), EINVAL, EINVAL,
		     "24 bytes");
}

TEST(a_gap_is_zeroes_to_old_calls_and_enodata_to_new)
{
	enum vb_sysfs_gid_type type = VB_SYSFS_GID_ROCE_V2;
	const union ibv_gid zeroes = { 0 };
	struct ibv_gid_entry entry;
	union ibv_gid gid;

	script->gids[1][1].gid.raw[0] = 0xfe;
	script->gids[1][1].gid_type = IBV_GID_TYPE_ROCE_V2;
	fill_pattern(&gid, sizeof(gid));
	assert_int_equal(ibv_query_gid(the.context, 1, 1, &gid), 0);
	assert_memory_equal(&gid, &zeroes, sizeof(gid));
	assert_int_equal(ibv_query_gid_type(the.context, 1, 1, &type), 0);
	assert_int_equal(type, 0);
	assert_fails(ibv_query_gid_ex(the.context, 1, 1, &entry, 0), ENODATA, ENODATA,
		     "ibv_query_gid_ex(port 1): entry 1 is empty");
}

TEST(gid_types_are_the_same_at_both_private_versions)
{
	static const char *const versions[] = { "IBVERBS_PRIVATE_34", "IBVERBS_PRIVATE_65" };

	set_gid(1, 0, IBV_GID_TYPE_IB);
	set_gid(1, 1, IBV_GID_TYPE_ROCE_V1);
	set_gid(1, 2, IBV_GID_TYPE_ROCE_V2);
	for (size_t i = 0; i < VB_ARRAY_SIZE(versions); i++) {
		__typeof__(&ibv_query_gid_type) query =
			dlvsym(RTLD_DEFAULT, "ibv_query_gid_type", versions[i]);
		enum vb_sysfs_gid_type type;

		assert_non_null(query);
		for (int index = 0; index < 3; index++) {
			assert_int_equal(query(the.context, 1, index, &type), 0);
			assert_int_equal(type, index == 2);
		}
		assert_fails(query(the.context, 3, 0, &type), -1, EINVAL, "no such entry");
	}
}

TEST(the_gid_table_has_every_port_and_no_gaps)
{
	struct wider {
		struct ibv_gid_entry entry;
		uint64_t future;
	} *entries = at_page_end(3 * sizeof(*entries));

	set_gid(1, 0, IBV_GID_TYPE_IB);
	set_gid(1, 3, IBV_GID_TYPE_IB);
	set_gid(2, 1, IBV_GID_TYPE_IB);
	fill_pattern(entries, 3 * sizeof(*entries));
	assert_int_equal(_ibv_query_gid_table(the.context, &entries->entry, 3, 0, sizeof(*entries)),
			 3);
	for (int i = 0; i < 3; i++) {
		const struct ibv_gid_entry *entry = &entries[i].entry;

		assert_int_equal(be64toh(entry->gid.global.interface_id),
				 ((int[]){ 10, 13, 21 })[i]);
		assert_int_equal(be64toh(entry->gid.global.interface_id),
				 10 * entry->port_num + entry->gid_index);
		assert_int_equal(entries[i].future, 0);
	}
	assert_fails(ibv_query_gid_table(the.context, at_page_end(64), 2, 0), -EINVAL, EINVAL,
		     "max_entries is 2, and the device has 3 GIDs");
	script->ports[2].gid_tbl_len++;
	assert_fails(ibv_query_gid_table(the.context, at_page_end(128), 4, 0), -EINVAL, EINVAL,
		     "no such entry");
}

TEST(partition_keys_are_found_both_ways)
{
	__be16 pkey;

	script->pkeys[3] = htobe16(0x8001);
	assert_int_equal(ibv_query_pkey(the.context, 1, 3, &pkey), 0);
	assert_int_equal(be16toh(pkey), 0x8001);
	assert_int_equal(ibv_get_pkey_index(the.context, 1, pkey), 3);
	assert_fails(ibv_get_pkey_index(the.context, 1, htobe16(0x8002)), -1, ENOENT,
		     "P_Key 0x8002");
	assert_fails(ibv_query_pkey(the.context, 1, -2, &pkey), -1, EINVAL, "index is -2");
}

#define WHOLE IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG
#define BLOCKS IBV_QUERY_QP_DATA_IN_ORDER_ALIGNED_128_BYTES
#define CAPS IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS
#define DEVICE_ONLY IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY

static uint32_t data_order(struct ibv_qp *qp VB_UNUSED, enum ibv_wr_opcode opcode, bool device_only)
{
	return opcode == IBV_WR_RDMA_READ && !device_only ? BLOCKS : WHOLE;
}

TEST(data_order_comes_in_the_form_asked_for)
{
	the.device->ops.qp.data_order = data_order;
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_SEND, 0), 1);
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_RDMA_WRITE, CAPS),
			 WHOLE | BLOCKS);
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_RDMA_READ, 0), 0);
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_RDMA_READ, CAPS), BLOCKS);
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_RDMA_READ, DEVICE_ONLY), 1);
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_BIND_MW, CAPS), 0);
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_SEND, 4), 0);
	assert_int_equal(ibv_query_qp_data_in_order(NULL, IBV_WR_SEND, 0), 0);
	the.device->ops.qp.data_order = NULL;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_DEVICE(port_attributes_fit_each_size),
		WITH_DEVICE(the_oldest_port_query_writes_48_bytes),
		WITH_DEVICE(a_newer_caller_s_extra_fields_are_zeroed),
		WITH_DEVICE(device_attributes_fit_each_size),
		WITH_DEVICE(wide_device_fields_repeat_the_narrow_ones),
		WITH_DEVICE(port_speed_is_lanes_times_their_rate),
		WITH_DEVICE(a_gid_comes_with_its_place),
		WITH_DEVICE(a_gap_is_zeroes_to_old_calls_and_enodata_to_new),
		WITH_DEVICE(gid_types_are_the_same_at_both_private_versions),
		WITH_DEVICE(the_gid_table_has_every_port_and_no_gaps),
		WITH_DEVICE(partition_keys_are_found_both_ways),
		WITH_DEVICE(data_order_comes_in_the_form_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
