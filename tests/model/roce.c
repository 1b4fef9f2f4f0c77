/* An Ethernet port's GID table, and datagrams from each entry. The model checks their addresses. */
#include <arpa/inet.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "common/compiler.h"
#include "tests/model/programs.h"

#define ENTRIES 6
#define NEIGHBOUR_BYTE 9

static const char *const addresses[] = { "fe80::200:c0ff:fe00:7", "::ffff:192.0.2.7",
					 "2001:db8::7" };

static union ibv_gid parse(const char *text)
{
	union ibv_gid gid;

	assert_int_equal(inet_pton(AF_INET6, text, gid.raw), 1);
	return gid;
}

static bool is_v2(unsigned index)
{
	return index % 2;
}

static bool is_ipv4(unsigned index)
{
	return index / 2 == 1;
}

PEER_TEST(the_table_has_both_versions_of_each_address, 1)
{
	struct ibv_gid_entry entry;

	assert_int_equal(device()->port.link_layer, IBV_LINK_LAYER_ETHERNET);
	for (unsigned i = 0; i < ENTRIES; i++) {
		const union ibv_gid gid = parse(addresses[i / 2]);

		expect_ok(ibv_query_gid_ex(device()->context, options.port, i, &entry, 0));
		assert_memory_equal(&entry.gid, &gid, sizeof(gid));
		assert_int_equal(entry.gid_type,
				 is_v2(i) ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1);
		assert_int_not_equal(entry.ndev_ifindex, 0);
	}
	expect_error(ibv_query_gid_ex(device()->context, options.port, ENTRIES, &entry, 0),
		     ENODATA);
}

static struct ibv_ah_attr draw_path(struct random *random, unsigned index)
{
	struct ibv_ah_attr path = { .is_global = 1, .port_num = options.port };

	path.grh.dgid = parse(addresses[index / 2]);
	path.grh.sgid_index = index;
	path.grh.flow_label = random_below(random, 3) ? random_below(random, 1 << 20) : 0;
	path.grh.hop_limit = 1 + random_below(random, 255);
	path.grh.traffic_class = random_below(random, 64) << 2;
	path.sl = random_below(random, 8);
	return path;
}

static void send_along(struct endpoint *end, struct ibv_ah_attr path, struct ibv_sge data)
{
	end->ah = new_ah(device()->pd, &path);
	perform(end, IBV_WR_SEND, .local = data);
	destroy(end->ah);
}

static void check_header(const uint8_t *room, const struct ibv_global_route *route)
{
	const struct ibv_grh *header = (const void *)room;

	if (is_v2(route->sgid_index) && is_ipv4(route->sgid_index)) {
		assert_int_equal(room[20], 0x45);
		assert_int_equal(room[21], route->traffic_class);
		assert_int_equal(room[28], route->hop_limit);
		assert_memory_equal(room + 32, route->dgid.raw + 12, 4);
		assert_memory_equal(room + 36, route->dgid.raw + 12, 4);
		return;
	}
	assert_int_equal(ntohl(header->version_tclass_flow),
			 6 << 28 | route->traffic_class << 20 | route->flow_label);
	assert_int_equal(header->next_hdr, is_v2(route->sgid_index) ? IPPROTO_UDP : 0x1b);
	assert_int_equal(header->hop_limit, route->hop_limit);
	assert_memory_equal(&header->sgid, &route->dgid, sizeof(route->dgid));
	assert_memory_equal(&header->dgid, &route->dgid, sizeof(route->dgid));
}

/* Each first sends to the neighbour, whose MAC differs, and which must not come back. */
PEER_TEST(vectors_from_every_entry, 1)
{
	struct buffer *out = new_pattern_buffer(KIB, 0), *in = new_buffer(GRH_BYTES + SMALL);
	struct endpoint *end = new_loop(UD(.depth = 4));
	struct random random = random_stream(0);

	for (unsigned i = 0; i < 4 * ENTRIES; i++) {
		struct ibv_ah_attr path = draw_path(&random, i % ENTRIES), away = path, back;
		struct ibv_wc wc;

		away.grh.dgid.raw[15] = NEIGHBOUR_BYTE;
		post_receive(end, i, whole(in));
		send_along(end, away, slice(out, 0, 1));
		send_along(end, path, slice(out, i, SMALL));
		wc = expect_received(end, i, SMALL);
		expect_pattern(in->bytes + GRH_BYTES, SMALL, i);
		check_header(in->bytes, &path.grh);
		expect_ok(ibv_init_ah_from_wc(device()->context, options.port, &wc,
					      (void *)in->bytes, &back));
		assert_int_equal(back.grh.sgid_index, path.grh.sgid_index);
		assert_memory_equal(&back.grh.dgid, &path.grh.dgid, sizeof(back.grh.dgid));
	}
}

PEER_TEST(vectors_to_a_group, 1)
{
	struct endpoint *end = new_loop(UD(.depth = 4));
	struct random random = random_stream(0);

	for (unsigned i = 0; i < ENTRIES; i++) {
		struct ibv_ah_attr path = draw_path(&random, i);

		path.grh.dgid = parse(is_ipv4(i) ? "::ffff:239.129.2.3" : "ff0e::102:304");
		send_along(end, path, slice(new_buffer(SMALL), 0, SMALL));
	}
}

/* ROCE_FAULT is "OFFSET BITS": what to flip in the handle's vector, counting from its GID. */
PEER_TEST(a_planted_fault, 1)
{
	struct endpoint *end = new_loop(UD(.depth = 4));
	struct buffer *in = new_buffer(GRH_BYTES);
	struct ibv_ah_attr path = { .grh = { parse(addresses[1]), 0x12345, 3, 64, 0 },
				    .is_global = 1,
				    .port_num = options.port };
	char *bits;
	long offset = strtol(getenv("ROCE_FAULT") ?: "0 0", &bits, 0);
	uint8_t *gid;

	end->ah = new_ah(device()->pd, &path);
	gid = expect_created(memmem(end->ah, malloc_usable_size(end->ah), &path.grh.dgid,
				    sizeof(path.grh.dgid)));
	gid[offset] ^= strtol(bits, NULL, 0);
	post_receive(end, 1, whole(in));
	perform(end, IBV_WR_SEND);
	expect_received(end, 1, 0);
}

PEER_TEST(an_address_needs_a_route_header_and_a_source, 1)
{
	struct random random = random_stream(0);
	struct ibv_ah_attr path = draw_path(&random, 0);

	path.is_global = 0;
	expect_not_created(ibv_create_ah(device()->pd, &path), EINVAL);
	path.is_global = 1;
	path.grh.sgid_index = ENTRIES;
	assert_null(ibv_create_ah(device()->pd, &path));
}
