/* On-demand paging: a region's pages are whatever is mapped when they are used. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/behaviour/support/paging.h"

/* A neighbour on each side keeps a hole small, so that no other mapping will fill it. */
static uint8_t *reserve(size_t size)
{
	return new_mapping(size + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1) +
	       page_size();
}

static void map_afresh(uint8_t *bytes, size_t size)
{
	assert_ptr_equal(mmap(bytes, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 bytes);
}

/* The memory in that role is registered first, and mapped afterwards. */
static struct transfer *new_paged_transfer(const struct settings *settings, struct role role,
					   size_t size, bool implicit)
{
	struct transfer *transfer = new_transfer(settings, role.opcode, size);
	size_t room = transfer->buffer->size;
	uint8_t *bytes = reserve(room);
	struct ibv_mr *mr = implicit ? new_implicit_mr(FULL_ACCESS)
				     : new_paged_mr(device()->pd, bytes, room, FULL_ACCESS);

	require_paged(settings->type, role);
	map_afresh(bytes, room);
	transfer_use(transfer, peer_rank() == role.owner ? bytes : NULL, mr);
	transfer_fill(transfer);
	return transfer;
}

static void it_follows_the_mapping(struct role role)
{
	for (int implicit = 0; implicit < 2; implicit++) {
		for (unsigned i = 0; nth_size(role.opcode, i); i++) {
			size_t size = nth_size(role.opcode, i);
			struct transfer *transfer = new_paged_transfer(RC(), role, size, implicit);
			uint8_t *bytes = transfer->buffer->bytes;

			peer_note("%zu bytes, implicit %d", size, implicit);
			transfer_rehearse(transfer);
			if (peer_rank() == role.owner) {
				map_afresh(bytes, size);
				transfer_fill(transfer);
			}
			transfer_rehearse(transfer);
			if (peer_rank() == role.owner)
				assert_int_equal(load_word(bytes + size), 0);
		}
	}
}
FOR_EACH_ROLE(it_follows_the_mapping);

static size_t unreliable_size(enum ibv_qp_type type)
{
	return type == IBV_QPT_UD && device()->mtu < MEDIUM ? device()->mtu : MEDIUM;
}

static void it_serves_unreliable_sends(enum ibv_qp_type type)
{
	require_software_device("every type of QP has on-demand paging");
	for (int owner = REQUESTER; owner <= RESPONDER; owner++) {
		struct role role = { IBV_WR_SEND, owner };

		transfer_rehearse(
			new_paged_transfer(SETTINGS(type), role, unreliable_size(type), false));
		transfer_rehearse(
			new_paged_transfer(SETTINGS(type), role, unreliable_size(type), true));
	}
}
PEER_CASE(it_serves_unreliable_sends, uc, 2, IBV_QPT_UC);
PEER_CASE(it_serves_unreliable_sends, ud, 2, IBV_QPT_UD);

enum damage {
	UNMAPPED,
	PROTECTED,
	/* A processor would get SIGBUS. */
	PAST_A_FILE,
	DAMAGES
};

static void spoil(uint8_t *page, enum damage damage, bool written)
{
	if (damage == UNMAPPED) {
		assert_return_code(munmap(page, page_size()), errno);
	} else if (damage == PROTECTED) {
		assert_return_code(mprotect(page, page_size(), written ? PROT_READ : PROT_NONE),
				   errno);
	} else {
		int fd = memfd_create("empty", MFD_CLOEXEC);

		assert_ptr_equal(mmap(page, page_size(), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_FIXED, fd, 0),
				 page);
		close(fd);
	}
}

static void deny(struct transfer *transfer, struct role role, enum damage damage)
{
	bool owner = peer_rank() == role.owner;
	uint8_t *page = last_page(transfer->buffer->bytes, transfer->buffer->size);

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	if (owner)
		spoil(page, damage, transfer->is_destination || is_atomic(role.opcode));
	transfer_expect_denial(transfer, role);
	if (owner)
		map_afresh(page, page_size());
	else if (transfer->is_destination)
		expect_pattern_or_blank(transfer->buffer->bytes, transfer->buffer->size,
					PATTERN(1));
}

static void a_missing_page_fails_the_request(struct role role)
{
	for (enum damage damage = 0; damage < DAMAGES; damage++) {
		for (unsigned i = 0; nth_size(role.opcode, i); i++) {
			size_t size = nth_size(role.opcode, i);

			peer_note("damage %d, %zu bytes", damage, size);
			deny(new_paged_transfer(RC(), role, size, (damage + i) % 2), role, damage);
		}
	}
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}
FOR_EACH_ROLE(a_missing_page_fails_the_request);

static void it_serves_an_srq(size_t size)
{
	const struct role role = { IBV_WR_SEND, RESPONDER };

	require_software_device("an SRQ has on-demand paging");
	deny(new_paged_transfer(RC(.srq = new_srq(device()->pd, 4, 1)), role, size, true), role,
	     UNMAPPED);
}
FOR_EACH_SIZE(it_serves_an_srq, 2);

static void a_missing_page_fails_an_unreliable_send(enum ibv_qp_type type, int owner)
{
	require_software_device("every type of QP has on-demand paging");
	struct transfer *transfer = new_paged_transfer(
		SETTINGS(type), (struct role){ IBV_WR_SEND, owner }, unreliable_size(type), false);
	uint8_t *page = last_page(transfer->buffer->bytes, transfer->buffer->size);

	transfer_post_receive(transfer);
	if (peer_rank() == owner)
		spoil(page, PROTECTED, transfer->is_destination);
	peer_barrier();
	transfer_start(transfer);
	if (is_requester())
		expect_send_status(transfer->endpoint, 1,
				   owner == REQUESTER ? IBV_WC_LOC_PROT_ERR : IBV_WC_SUCCESS);
	else if (owner == RESPONDER)
		expect_receive_status(transfer->endpoint, 1, IBV_WC_LOC_PROT_ERR);
	peer_barrier();
	if (!is_requester() && owner == REQUESTER)
		expect_quiet(transfer->endpoint);
}
PEER_CASE(a_missing_page_fails_an_unreliable_send, uc_source, 2, IBV_QPT_UC, REQUESTER);
PEER_CASE(a_missing_page_fails_an_unreliable_send, uc_receive, 2, IBV_QPT_UC, RESPONDER);
PEER_CASE(a_missing_page_fails_an_unreliable_send, ud_source, 2, IBV_QPT_UD, REQUESTER);
PEER_CASE(a_missing_page_fails_an_unreliable_send, ud_receive, 2, IBV_QPT_UD, RESPONDER);

/* Where a device could be tempted to use memcpy(). */
static void a_missing_page_within_one_process(enum ibv_wr_opcode opcode, size_t size)
{
	struct ibv_mr *mr = new_implicit_mr(FULL_ACCESS);
	uint8_t *good = new_pages(size), *bad = reserve(size);

	require_opcode(opcode);
	for (int owner = REQUESTER; owner <= RESPONDER; owner++) {
		struct endpoint *one = new_endpoint(RC()), *other = new_endpoint(RC());
		uintptr_t near = (uintptr_t)(owner == REQUESTER ? bad : good);
		uintptr_t far = (uintptr_t)(owner == REQUESTER ? good : bad);
		struct role role = { opcode, owner };

		require_paged(IBV_QPT_RC, role);
		connect_locally(one, other);
		post_receive(other, 1, (struct ibv_sge){ far, size, mr->lkey });
		post(one, opcode, .local = { near, size, mr->lkey }, .remote = { far, mr->rkey });
		expect_send_status(one, 0, denial_status(role));
	}
}
FOR_ALL_OPERATIONS(a_missing_page_within_one_process, 1);

static void an_explicit_region_has_bounds(struct role role)
{
	struct transfer *transfer = new_paged_transfer(RC(), role, 8, false);

	transfer->work.local.addr += peer_rank() == role.owner ? 8 : 0;
	transfer->work.remote.address += role.owner == RESPONDER ? 8 : 0;
	transfer_post_receive(transfer);
	transfer_expect_denial(transfer, role);
	if (peer_rank() == role.owner)
		assert_int_equal(load_word(transfer->buffer->bytes + 8), 0);
}
FOR_EACH_ROLE(an_explicit_region_has_bounds);

PEER_TEST(an_implicit_region_has_rights, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, MEDIUM);

	transfer_use(transfer, transfer->buffer->bytes,
		     new_implicit_mr(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ));
	transfer_expect_denial(transfer, (struct role){ IBV_WR_RDMA_WRITE, RESPONDER });
	transfer_expect_untouched(transfer);
}

static void wild_addresses_fail(struct role role)
{
	static const uint64_t wild[] = { 0, 8, 1ULL << 47, 0xffff800000000000, UINT64_MAX - 7 };

	for (size_t i = 0; i < sizeof(wild) / sizeof(wild[0]); i++) {
		size_t size = is_atomic(role.opcode) ? 8 : i % 2 ? LARGE : 64;
		struct transfer *transfer = new_paged_transfer(RC(), role, size, true);

		peer_note("address 0x%jx", (uintmax_t)wild[i]);
		if (peer_rank() == role.owner)
			transfer->work.local.addr = wild[i];
		if (role.owner == RESPONDER)
			transfer->work.remote.address = wild[i];
		transfer_post_receive(transfer);
		transfer_expect_denial(transfer, role);
	}
}
FOR_EACH_ROLE(wild_addresses_fail);

PEER_TEST(a_list_mixes_it_with_other_regions, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.sges = 3));
	struct ibv_mr *implicit = new_implicit_mr(FULL_ACCESS);

	require_paged(IBV_QPT_RC, (struct role){ IBV_WR_SEND, peer_rank() });
	for (unsigned i = 0; nth_size(IBV_WR_SEND, i); i++) {
		size_t size = nth_size(IBV_WR_SEND, i);
		struct buffer *buffer = new_buffer(3 * size);
		struct ibv_sge list[3];

		for (size_t piece = 0; piece < 3; piece++)
			list[piece] = slice(buffer, piece * size, size);
		list[is_requester() ? 1 : 2].lkey = implicit->lkey;
		if (is_requester()) {
			fill_pattern(buffer->bytes, buffer->size, 0);
			peer_wait(RESPONDER);
			perform(endpoint, IBV_WR_SEND, .list = list, .list_length = 3);
		} else {
			expect_ok(try_post_receive_list(endpoint, 1, list, 3));
			peer_wake(REQUESTER);
			expect_received(endpoint, 1, buffer->size);
			expect_pattern(buffer->bytes, buffer->size, 0);
		}
	}
}

PEER_TEST(registration_touches_nothing, 1)
{
	size_t size = 64 * page_size();
	uint8_t *bytes = new_pages(size), *hole = reserve(page_size());

	new_paged_mr(device()->pd, bytes, size, FULL_ACCESS);
	assert_int_equal(resident_pages(bytes, size), 0);
	spoil(hole, UNMAPPED, false);
	new_paged_mr(device()->pd, hole, page_size(), FULL_ACCESS);
	map_afresh(hole, page_size());
}
