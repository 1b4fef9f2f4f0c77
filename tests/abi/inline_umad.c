/* The inline functions of <infiniband/umad*.h>. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <infiniband/umad_sa_mcm.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void buffers_start_empty(void **state)
{
	uint8_t zeros[3 * 320] = { 0 };
	void *buffers = umad_alloc(3, 320);

	assert_memory_equal(buffers, zeros, sizeof(zeros));
	umad_free(buffers);
}

static void byte_order(void **state)
{
	uint64_t wire = htonll(0x0102030405060708);
	ib_mad_addr_t route = { .hop_limit = 9, .flow_label = htobe32(0x12345) };
	ib_user_mad_t header = { 0 };

	assert_memory_equal(&wire, "\1\2\3\4\5\6\7\10", sizeof(wire));
	assert_int_equal(ntohll(wire), 0x0102030405060708);
	assert_int_equal(umad_set_grh_net(&header, &route), 0);
	assert_int_equal(be32toh(header.addr.flow_label), 0x12345);
	assert_true(header.addr.grh_present && header.addr.hop_limit == 9);
	assert_int_equal(umad_set_grh_net(&header, NULL), 0);
	assert_false(header.addr.grh_present);
}

static void shared_fields(void **state)
{
	struct umad_class_port_info info = { .cap_mask2_resp_time = htobe32(0x12345678) };

	assert_int_equal(umad_class_cap_mask2(&info), 0x91a2b3);
	assert_int_equal(umad_class_resp_time(&info), 0x18);
	assert_int_equal(umad_sa_set_rate_mtu_or_life(6, 0xc5), 0x85);
	assert_int_equal(umad_sa_get_rate_mtu_or_life(0xc5), 5);
}

static void multicast_members(void **state)
{
	struct umad_sa_mcmember_record record = { .scope_state = 0x5f, .proxy_join = 0x80 };
	__be32 field = umad_sa_mcm_set_sl_flow_hop(0xa, 0xf12345, 0x67);
	uint8_t sl, hops, scope, join;
	uint32_t flow;

	assert_int_equal(be32toh(field), 0xa1234567);
	umad_sa_mcm_get_sl_flow_hop(field, NULL, NULL, NULL);
	umad_sa_mcm_get_sl_flow_hop(field, &sl, &flow, &hops);
	assert_true(sl == 0xa && flow == 0x12345 && hops == 0x67);

	umad_sa_mcm_set_join_state(&record, 0xf2);
	umad_sa_mcm_get_scope_state(record.scope_state, NULL, NULL);
	umad_sa_mcm_get_scope_state(record.scope_state, &scope, &join);
	assert_true(scope == 5 && join == 2);
	assert_int_equal(umad_sa_mcm_set_scope_state(0xe, 1), 0xe1);
	assert_int_equal(umad_sa_mcm_get_proxy_join(&record), 1);
	record.proxy_join = 0x7f;
	assert_int_equal(umad_sa_mcm_get_proxy_join(&record), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buffers_start_empty),
		cmocka_unit_test(byte_order),
		cmocka_unit_test(shared_fields),
		cmocka_unit_test(multicast_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
