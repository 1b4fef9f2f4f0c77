/* The end of a write, as a program that spins on it sees it. */
#include "tests/behaviour/support/traffic.h"

#define LENGTH ((size_t)64)
#define ROUNDS 60000
#define ENOUGH_MS 700

static bool both_go_on(int round, uint64_t start)
{
	bool mine = !round || (round < ROUNDS && peer_now_ms() - start < ENOUGH_MS);

	return peer_swap_value(mine) && mine;
}

/* riostream answers in the very byte that it polls. */
PEER_TEST(a_marker_that_is_overwritten_at_once_does_not_return, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer = new_buffer(LENGTH);
	struct remote remote = swap_buffers(buffer);
	uint8_t *word = buffer->bytes + LENGTH - 8;
	uint64_t start = peer_now_ms();

	for (int round = 0; both_go_on(round, start); round++) {
		uint8_t marker = (uint8_t)(round % 128);

		if (is_requester()) {
			store_word(word, (uint64_t)marker << 56);
			perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(buffer),
				.remote = remote);
			peer_wake(RESPONDER);
			continue;
		}
		for (int spin = 0; spin < 100000 && load_byte(word + 7) != marker; spin++)
			continue;
		await_byte(word + 7, marker);
		store_word(word, UINT64_MAX);
		peer_wait(REQUESTER);
		assert_int_equal(load_word(word), UINT64_MAX);
	}
}

static void a_counter_is_never_torn(size_t length, uint64_t step)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer = new_buffer(length);
	uint8_t *word = buffer->bytes + length - 8;
	struct remote remote;
	uint64_t start = peer_now_ms(), old = 0;

	store_word(word, old);
	remote = swap_buffers(buffer);
	for (int round = 0; both_go_on(10 * round, start); round++) {
		uint64_t new = (uint64_t)(round % 255 + 1) * step, seen;

		if (is_requester()) {
			store_word(word, new);
			perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(buffer),
				.remote = remote);
			continue;
		}
		peer_await((seen = load_word(word)) != old);
		assert_int_equal(seen, new);
		old = new;
	}
}
PEER_CASE(a_counter_is_never_torn, after_data, 2, LENGTH, 0x0001010101010101);
PEER_CASE(a_counter_is_never_torn, alone, 2, 8, 0x0101010101010101);
