/* What the behavioural suite cannot reach on mlx4. rdma-core's provider runs it too. */
#include <endian.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/model/mlx4/layout.h"
#include "tests/model/programs.h"

/*
 * The model's Ethernet port has no VLAN. So this program answers for the neighbour, and reads the
 * address out of a request that is refused before the adapter may have it.
 */
#define NO_VLAN 0xffff
#define REMOTE_QP 0xabcdef

static const uint8_t neighbour[ETHERNET_LL_SIZE] = { 2, 3, 5, 7, 11, 13 };
static uint16_t vlan = NO_VLAN;

__attribute__((visibility("default"))) int
ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
			    uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid)
{
	assert_non_null(context);
	assert_true(attr->is_global);
	memcpy(eth_mac, neighbour, sizeof(neighbour));
	*vid = vlan;
	return 0;
}

/* It follows a control segment, at the start of a ring, which is the start of a page. */
static const struct datagram_segment *find_address(void)
{
	const struct datagram_segment *found = NULL;
	FILE *maps = expect_created(fopen("/proc/self/maps", "re"));
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		char *dash;
		uintptr_t at = strtoull(line, &dash, 16), end = strtoull(dash + 1, NULL, 16);

		if (!strstr(line, " rw-p "))
			continue;
		for (; at < end; at += page_size()) {
			const struct datagram_segment *segment = (const void *)(at + UNIT);

			if (segment->remote_qp == htobe32(REMOTE_QP) &&
			    segment->qkey == htobe32(QKEY))
				found = segment;
		}
	}
	fclose(maps);
	assert_non_null(found);
	return found;
}

static void roce_address(uint16_t vlan_id, uint32_t port_bits, uint16_t tag)
{
	struct ibv_ah_attr path = {
		.grh = { .dgid.raw = { 0xfd, [15] = 9 },
			 .flow_label = 0x12345,
			 .hop_limit = 64,
			 .traffic_class = 0x68 },
		.dlid = 77,
		.sl = 5,
		.src_path_bits = 3,
		.is_global = 1,
		.port_num = 1,
	};
	struct ibv_sge excess = { (uintptr_t)new_memory(4 * KIB), 4 * KIB, 0 };
	struct ibv_send_wr *refused, wr = { .sg_list = &excess,
					    .num_sge = 1,
					    .opcode = IBV_WR_SEND,
					    .send_flags = IBV_SEND_INLINE,
					    .wr.ud = { NULL, REMOTE_QP, QKEY } };
	const struct datagram_segment *address;
	struct endpoint *endpoint = new_endpoint(UD());

	bring_up(endpoint, IBV_QPS_RTS);
	vlan = vlan_id;
	wr.wr.ud.ah = new_ah(endpoint->qp->pd, &path);
	assert_int_not_equal(ibv_post_send(endpoint->qp, &wr, &refused), 0);

	address = find_address();
	assert_int_equal(be32toh(address->port_pd) >> 24, port_bits);
	assert_int_equal(address->global_path_bits, DATAGRAM_GLOBAL);
	assert_int_equal(address->dlid, 0);
	assert_int_equal(address->hop_limit, 64);
	assert_int_equal(be32toh(address->sl_class_flow), 5U << 29 | 0x68 << 20 | 0x12345);
	assert_memory_equal(address->dgid, path.grh.dgid.raw, sizeof(path.grh.dgid));
	assert_int_equal(be16toh(address->vlan), tag);
	assert_memory_equal(address->mac, neighbour, sizeof(neighbour));

	path.is_global = 0;
	assert_null(ibv_create_ah(endpoint->qp->pd, &path));
}
PEER_CASE(roce_address, untagged, 1, NO_VLAN, 0x01, 0);
PEER_CASE(roce_address, tagged, 1, 0x123, 0x21, 5 << 13 | 0x123);
PEER_CASE(roce_address, priority_only, 1, 0, 0x21, 5 << 13);

static struct ibv_cq_ex *try_cq(uint64_t wc_flags)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 8, .wc_flags = wc_flags };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(device()->context, &attr);

	return cq ? own(cq, end_cq) : NULL;
}

static uint64_t stamp_a_write(const struct endpoint *endpoint, struct ibv_cq_ex *cq)
{
	uint64_t stamp;

	post(endpoint, IBV_WR_RDMA_WRITE);
	peer_await(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }));
	stamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	return stamp;
}

static uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

PEER_TEST(timestamps_follow_the_clock, 1)
{
	struct ibv_cq_ex *cq = expect_created(try_cq(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP));
	struct endpoint *endpoint = new_endpoint(RC(.send_cq = ibv_cq_ex_to_cq(cq)));
	uint64_t start = nanoseconds(), first, ticks;
	struct ibv_device_attr_ex attr;

	expect_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	assert_int_equal(attr.hca_core_clock, 1000000);
	bring_up(endpoint, IBV_QPS_RTS);
	first = stamp_a_write(endpoint, cq);
	usleep(20000);
	ticks = (stamp_a_write(endpoint, cq) - first) & attr.completion_timestamp_mask;
	assert_in_range(ticks, 19000000, nanoseconds() - start);
	assert_null(try_cq(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_SLID));
}

static void *destroy_qp(void *qp)
{
	destroy(qp);
	return NULL;
}

/* As a datagram server does to answer. The destroy meanwhile waits for the CQ, to clean it. */
PEER_TEST(an_address_is_made_under_the_cursor, 1)
{
	struct ibv_cq_ex *ex = expect_created(try_cq(0));
	struct ibv_cq *cq = ibv_cq_ex_to_cq(ex);
	struct endpoint *sender = new_endpoint(RC(.send_cq = cq));
	struct endpoint *leaver = new_endpoint(RC(.send_cq = cq));
	struct ibv_ah_attr path = path_to(&sender->self, true);
	pthread_t thread;

	bring_up(sender, IBV_QPS_RTS);
	post(sender, IBV_WR_RDMA_WRITE);
	peer_await(!ibv_start_poll(ex, &(struct ibv_poll_cq_attr){ 0 }));
	expect_ok(pthread_create(&thread, NULL, destroy_qp, leaver->qp));
	usleep(100000);
	new_ah(device()->pd, &path);
	if (library_is_ours())
		new_endpoint(RC());
	ibv_end_poll(ex);
	expect_ok(pthread_join(thread, NULL));
}
