/* The inline functions of mlx5dv.h. Every expectation also holds with rdma-core's header. */
#include <infiniband/mlx5dv.h>

#include "fake.h"

static struct mlx5dv_qp_ex qp;

#define MKEY PTR(struct mlx5dv_mkey, 2)

/* clang-format off */
#define BUILDERS(X) \
	X(mlx5dv_wr_set_dc_addr, wr_set_dc_addr, PTR(struct ibv_ah, 2), U32(3), U64(4)) \
	X(mlx5dv_wr_set_dc_addr_stream, wr_set_dc_addr_stream, PTR(struct ibv_ah, 2), U32(3), \
	  U64(4), U16(5)) \
	X(mlx5dv_wr_raw_wqe, wr_raw_wqe, PTR(const void, 2)) \
	X(mlx5dv_wr_memcpy, wr_memcpy, U32(2), U64(3), U32(4), U64(5), SIZE(6)) \
	X(mlx5dv_wr_mr_list, wr_mr_list, MKEY, U32(3), U16(4), PTR(struct ibv_sge, 5)) \
	X(mlx5dv_wr_mr_interleaved, wr_mr_interleaved, MKEY, U32(3), U32(4), U16(5), \
	  PTR(struct mlx5dv_mr_interleaved, 6)) \
	X(mlx5dv_wr_mkey_configure, wr_mkey_configure, MKEY, U8(3), \
	  PTR(struct mlx5dv_mkey_conf_attr, 4)) \
	X(mlx5dv_wr_set_mkey_access_flags, wr_set_mkey_access_flags, U32(2)) \
	X(mlx5dv_wr_set_mkey_layout_list, wr_set_mkey_layout_list, U16(2), \
	  PTR(const struct ibv_sge, 3)) \
	X(mlx5dv_wr_set_mkey_layout_interleaved, wr_set_mkey_layout_interleaved, U32(2), U16(3), \
	  PTR(const struct mlx5dv_mr_interleaved, 4)) \
	X(mlx5dv_wr_set_mkey_sig_block, wr_set_mkey_sig_block, \
	  PTR(const struct mlx5dv_sig_block_attr, 2)) \
	X(mlx5dv_wr_set_mkey_crypto, wr_set_mkey_crypto, PTR(const struct mlx5dv_crypto_attr, 2))
/* clang-format on */

#define DEFINE_SPY(function, slot, ...) VOID_SPY(slot, &qp, __VA_ARGS__)
BUILDERS(DEFINE_SPY)

static void builders_pass_their_arguments_on(void **state)
{
#define TRY(function, slot, ...)                                                                   \
	qp = (struct mlx5dv_qp_ex){ .slot = spy_##slot };                                          \
	EXPECT(0, slot, &qp, __VA_ARGS__);                                                         \
	function(&qp, __VA_ARGS__);
	BUILDERS(TRY)
}

int _mlx5dv_query_port(struct ibv_context *context, uint32_t port, struct mlx5dv_port *info,
		       size_t size)
{
	return (int)CALLED(query_port, context, port, info, size);
}

int _mlx5dv_mkey_check(struct mlx5dv_mkey *mkey, struct mlx5dv_mkey_err *error, size_t size)
{
	return (int)CALLED(mkey_check, mkey, error, size);
}

void _mlx5dv_get_export_sizes(struct mlx5dv_export_sizes *sizes, size_t size)
{
	CALLED(get_export_sizes, sizes, size);
}

struct ibv_flow *__mlx5dv_create_flow(struct mlx5dv_flow_matcher *matcher,
				      struct mlx5dv_flow_match_parameters *value, size_t count,
				      struct mlx5dv_flow_action_attr actions[], size_t size)
{
	return (struct ibv_flow *)CALLED(create_flow, matcher, value, count, actions, size);
}

static void exports_are_told_the_size_of_a_structure(void **state)
{
	void *a = PTR(void, 1), *b = PTR(void, 2), *c = PTR(void, 3);

	EXPECT(7, query_port, a, U32(2), b, sizeof(struct mlx5dv_port));
	assert_int_equal(mlx5dv_query_port(a, U32(2), b), 7);
	EXPECT(8, mkey_check, a, b, sizeof(struct mlx5dv_mkey_err));
	assert_int_equal(mlx5dv_mkey_check(a, b), 8);
	EXPECT(0, get_export_sizes, a, sizeof(struct mlx5dv_export_sizes));
	mlx5dv_get_export_sizes(a);
	EXPECT(a, create_flow, a, b, SIZE(3), c, sizeof(struct mlx5dv_flow_action_attr));
	assert_ptr_equal(_mlx5dv_create_flow(a, b, SIZE(3), c), a);
}

/* A block whose untouched bytes read as dots. */
static void *blank(void)
{
	static _Alignas(64) char block[64];

	return memset(block, '.', sizeof(block));
}

#define assert_bytes(block, text) assert_memory_equal(block, text, sizeof(text) - 1)

static void segments_are_big_endian(void **state)
{
	void *block = blank();

	mlx5dv_set_ctrl_seg(block, 0x6263, 'd', 'a', 0x656667, 'l', 'h', 'i', htobe32(0x6d6e6f70));
	assert_bytes(block, "abcdefghi..lmnop.");
	mlx5dv_x86_set_ctrl_seg(blank(), 0x6263, 'd', 'a', 0x656667, 'l', 'h', 'i', 0x6d6d6d6d);
	assert_bytes(block, "abcdefghi\0\0lmmmm.");
	mlx5dv_set_data_seg(blank(), 0x61626364, 0x65666768, 0x696a6b6c);
	assert_bytes(block, "abcdefgh\0\0\0\0ijkl.");
	mlx5dv_x86_set_data_seg(blank(), 0x61626364, 0x65666768, 0x696a6b6c);
	assert_bytes(block, "abcdefgh\0\0\0\0ijkl.");
	mlx5dv_set_dgram_seg(blank(), 0x6162636465666768, 0x696a6b, 1, 'l', 'm', 0x6e6f,
			     (uint8_t *)"MACMAC", 'p', 'q', 0x72737475,
			     (uint8_t *)"GIDGIDGIDGIDGIDG");
	assert_bytes(block, "abcdefgh\x80ijklmno....MACMACpqrstuGIDGIDGIDGIDGIDG.");
	mlx5dv_set_eth_seg(blank(), 'a', 0x6263, 18, (uint8_t *)"TARGETSOURCEvlanty");
	assert_bytes(block, "....a.bc....\0\x12TARGETSOURCEvlanty.");
}

static void a_completions_last_byte_has_four_fields(void **state)
{
	for (unsigned int byte = 0; byte <= UINT8_MAX; byte++) {
		struct mlx5_cqe64 cqe = { .op_own = byte };

		assert_int_equal(mlx5dv_get_cqe_opcode(&cqe), byte / 16);
		assert_int_equal(mlx5dv_get_cqe_format(&cqe), byte / 4 % 4);
		assert_int_equal(mlx5dv_get_cqe_se(&cqe), byte / 2 % 2);
		assert_int_equal(mlx5dv_get_cqe_owner(&cqe), byte % 2);
		mlx5dv_set_cqe_owner(&cqe, ~byte);
		assert_int_equal(cqe.op_own, byte ^ 1);
	}
}

static void a_timestamp_lies_on_the_nearer_side(void **state)
{
	struct mlx5dv_clock_info clock = {
		.nsec = 1000, .last_cycles = 250, .frac = 2, .mult = 10, .shift = 2, .mask = 255
	};

	assert_int_equal(mlx5dv_ts_to_ns(&clock, 250), 1000);
	assert_int_equal(mlx5dv_ts_to_ns(&clock, 5), 1028);
	assert_int_equal(mlx5dv_ts_to_ns(&clock, 240), 976);
	assert_int_equal(mlx5dv_ts_to_ns(&clock, 121), 1318);
	assert_int_equal(mlx5dv_ts_to_ns(&clock, 122), 681);
}

struct mlx5_ifc_sample_bits {
	uint8_t first[4], middle[20], last[8], word[32], wide[2][64];
};

static void command_fields_are_counted_from_the_top(void **state)
{
	void *command = blank();

	DEVX_SET(sample, command, middle, 0xfff16263);
	DEVX_SET(sample, command, word, 0x64656667);
	DEVX_ARRAY_SET64(sample, command, wide, 1, 0x68696a6b6c6d6e6f);
	assert_bytes(command, "!bc.defg........hijklmno.");
	assert_int_equal(DEVX_GET(sample, command, middle), 0x16263);
	assert_int_equal(DEVX_GET(sample, command, word), 0x64656667);
	assert_int_equal(DEVX_GET64(sample, command, wide[1]), 0x68696a6b6c6d6e6f);
	assert_int_equal(DEVX_ST_SZ_DW(sample), 6);
	assert_int_equal(*DEVX_ADDR_OF(sample, command, word), 'd');
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(builders_pass_their_arguments_on),
		cmocka_unit_test(exports_are_told_the_size_of_a_structure),
		cmocka_unit_test(segments_are_big_endian),
		cmocka_unit_test(a_completions_last_byte_has_four_fields),
		cmocka_unit_test(a_timestamp_lies_on_the_nearer_side),
		cmocka_unit_test(command_fields_are_counted_from_the_top),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
