/* RC on a network that loses packets, or all of them. test_loss.py sets the network up. */
#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tests/behaviour/support/random.h"
#include "tests/behaviour/support/traffic.h"

#define ROUNDS 20
#define STEPS 12
#define SIZE_BITS 17
#define SLOT (((size_t)1 << SIZE_BITS) + 2 * WORD)
#define WORD sizeof(uint64_t)
#define SPARE_ID UINT64_MAX

/* A step has a slot of each buffer, and posts these in order. */
enum request {
	WRITE,
	READ_BACK,
	/* To the first word that was written. A repeat of the write or of this shows there. */
	ADD,
	/* To one counter, so that each result tells how many came before it. */
	COUNT,
	SEND,
	REQUESTS
};

struct stream {
	struct endpoint *endpoint;
	/* The requester's data and what it reads back; the responder's target and receives. */
	struct buffer *first, *second;
	/* Two results for each step, or the counter. */
	struct buffer *words;
	struct remote target, counter;
	size_t sizes[STEPS];
	uint64_t round;
};

static uint64_t serial(const struct stream *stream, size_t step)
{
	return stream->round * STEPS + step;
}

static uint64_t first_word(const struct stream *stream, size_t step)
{
	uint64_t word;

	fill_pattern(&word, WORD, PATTERN(serial(stream, step)));
	return word;
}

static void post_step(const struct stream *stream, size_t step)
{
	struct ibv_sge data = slice(stream->first, step * SLOT, stream->sizes[step]);
	struct remote slot = remote_at(stream->target, step * SLOT);
	uint64_t id = step * REQUESTS;

	fill_pattern(stream->first->bytes + step * SLOT, data.length,
		     PATTERN(serial(stream, step)));
	post(stream->endpoint, IBV_WR_RDMA_WRITE, .id = id + WRITE, .local = data, .remote = slot);
	/* A read that is repeated may see the addition, so it starts after that word. */
	post(stream->endpoint, IBV_WR_RDMA_READ, .id = id + READ_BACK,
	     .local = slice(stream->second, step * SLOT, data.length - WORD),
	     .remote = remote_at(slot, WORD));
	post(stream->endpoint, IBV_WR_ATOMIC_FETCH_AND_ADD, .id = id + ADD, .compare_add = 1,
	     .local = slice(stream->words, 2 * step * WORD, WORD), .remote = slot);
	post(stream->endpoint, IBV_WR_ATOMIC_CMP_AND_SWP, .id = id + COUNT,
	     .compare_add = serial(stream, step), .swap = serial(stream, step) + 1,
	     .local = slice(stream->words, (2 * step + 1) * WORD, WORD), .remote = stream->counter);
	post(stream->endpoint, IBV_WR_SEND_WITH_IMM, .id = id + SEND, .local = data,
	     .immediate = serial(stream, step));
}

static void check_results(const struct stream *stream, size_t step)
{
	const uint8_t *read = stream->second->bytes + step * SLOT;
	size_t size = stream->sizes[step] - WORD;

	for (enum request request = 0; request < REQUESTS; request++)
		expect_done(stream->endpoint, step * REQUESTS + request);
	expect_pattern(read, size, PATTERN(serial(stream, step)) + WORD);
	expect_blank(read + size, SLOT - size);
	assert_int_equal(load_word(stream->words->bytes + 2 * step * WORD),
			 first_word(stream, step));
	assert_int_equal(load_word(stream->words->bytes + (2 * step + 1) * WORD),
			 serial(stream, step));
}

static void check_message(const struct stream *stream, size_t step)
{
	const uint8_t *received = stream->second->bytes + step * SLOT;
	size_t size = stream->sizes[step];

	assert_int_equal(be32toh(expect_received(stream->endpoint, step, size).imm_data),
			 serial(stream, step));
	expect_pattern(received, size, PATTERN(serial(stream, step)));
	expect_blank(received + size, SLOT - size);
}

static void check_target(const struct stream *stream, size_t step)
{
	const uint8_t *written = stream->first->bytes + step * SLOT;
	size_t size = stream->sizes[step];

	assert_int_equal(load_word(written), first_word(stream, step) + 1);
	expect_pattern(written + WORD, size - WORD, PATTERN(serial(stream, step)) + WORD);
	expect_blank(written + size, SLOT - size);
}

static void each_step(const struct stream *stream, void (*function)(const struct stream *, size_t))
{
	for (size_t step = 0; step < STEPS; step++) {
		peer_note("step %ju, of %zu bytes", (uintmax_t)serial(stream, step),
			  stream->sizes[step]);
		function(stream, step);
	}
}

static void post_receive_for(const struct stream *stream, size_t step)
{
	post_receive(stream->endpoint, step, slice(stream->second, step * SLOT, SLOT));
}

static void run_round(const struct stream *stream)
{
	fill_blank(stream->first->bytes, STEPS * SLOT);
	fill_blank(stream->second->bytes, STEPS * SLOT);
	if (is_requester()) {
		peer_wait(RESPONDER);
		each_step(stream, post_step);
		each_step(stream, check_results);
		peer_wake(RESPONDER);
		return;
	}
	each_step(stream, post_receive_for);
	peer_wake(REQUESTER);
	/* In turn, the program and the device's own thread serve the socket. */
	if (stream->round % 2)
		peer_wait(REQUESTER);
	each_step(stream, check_message);
	if (stream->round % 2 == 0)
		poll_until_woken(stream->endpoint->recv_cq, REQUESTER);
	each_step(stream, check_target);
	assert_int_equal(load_word(stream->words->bytes), serial(stream, STEPS));
}

PEER_TEST(everything_happens_once_and_in_order, 2)
{
	struct random random = random_stream(1);
	struct stream stream = {
		.endpoint = connect_pair(RC(.depth = STEPS * REQUESTS)),
		.first = new_buffer(STEPS * SLOT),
		.second = new_buffer(STEPS * SLOT),
		.words = new_buffer(2 * WORD * STEPS),
	};

	store_word(stream.words->bytes, 0);
	stream.target = swap_buffers(stream.first);
	stream.counter = swap_buffers(stream.words);
	for (; stream.round < scaled(ROUNDS); stream.round++) {
		for (size_t step = 0; step < STEPS; step++)
			stream.sizes[step] = 2 * WORD + random_size(&random, SIZE_BITS);
		run_round(&stream);
	}
	/* A last repeat would land here. */
	post_receive(stream.endpoint, SPARE_ID, whole(stream.second));
	expect_quiet(stream.endpoint);
	peer_barrier();
}

/* The harness cuts the network when it sees the first file, and then makes the second. */
static void have_the_network_cut(void)
{
	assert_int_equal(close(open("connected", O_CREAT | O_WRONLY | O_CLOEXEC, 0600)), 0);
	peer_await(access("cut", F_OK) == 0);
}

/* Polls for a completion. Gives the time that this process spent waiting for a processor. */
static uint64_t poll_gently(struct ibv_cq *cq, struct ibv_wc *wc)
{
	uint64_t start = peer_now_ms(), last = start, stalled = 0;
	bool found;

	do {
		peer_sleep_ms(1);
		found = poll_one(cq, wc);
		if (peer_now_ms() - last > 3)
			stalled += peer_now_ms() - last;
		last = peer_now_ms();
		assert_in_range(last - start, 0, PEER_WAIT_MS);
	} while (!found);
	return stalled;
}

static void partition(enum ibv_wr_opcode opcode, uint8_t timeout, uint8_t retries)
{
	uint64_t implied_ms = ((uint64_t)4096 << timeout) * (retries + 1) / 1000000, start, stalled;
	struct transfer *transfer =
		new_transfer(RC(.timeout = timeout, .retry_cnt = retries), opcode, MEDIUM);
	struct ibv_wc wc;

	/* The sender learns that the round trip is short, which must not shorten its patience. */
	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	peer_barrier();
	if (is_requester()) {
		have_the_network_cut();
		start = peer_now_ms();
		transfer_start(transfer);
		post(transfer->endpoint, IBV_WR_RDMA_WRITE, .id = 2);
		stalled = peer_now_ms() - start;
		stalled += poll_gently(transfer->endpoint->send_cq, &wc);
		assert_in_range(peer_now_ms() - start, implied_ms,
				implied_ms * 9 / 8 + 50 + stalled);
		expect_status(&wc, IBV_WC_RETRY_EXC_ERR);
		expect_send_status(transfer->endpoint, 2, IBV_WC_WR_FLUSH_ERR);
		expect_state(transfer->endpoint, IBV_QPS_ERR);
	}
	peer_barrier();
}
PEER_CASE(partition, send, 2, IBV_WR_SEND, 14, 7);
PEER_CASE(partition, write, 2, IBV_WR_RDMA_WRITE, 17, 0);
PEER_CASE(partition, read, 2, IBV_WR_RDMA_READ, 16, 2);
