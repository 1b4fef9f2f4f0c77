/* Byte streams and barriers between peers. */
#include "tests/lib/peer/team.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct pipe *pipe_between(int from, int to)
{
	assert_in_range(from, 0, peer_team.count - 1);
	assert_in_range(to, 0, peer_team.count - 1);
	return &peer_team.pipes[from * peer_team.count + to];
}

/* How much of `size` fits in `available` bytes that start at `position`, without wrapping. */
static size_t pipe_piece(uint32_t position, size_t available, size_t size)
{
	size_t until_wrap = PIPE_BYTES - position % PIPE_BYTES;

	if (size > available)
		size = available;
	return size < until_wrap ? size : until_wrap;
}

void(peer_send)(int rank, const void *data, size_t size)
{
	struct pipe *pipe = pipe_between(peer_team.self, rank);

	for (size_t done = 0, piece; done < size; done += piece) {
		uint32_t at = pipe->written;

		peer_await_change(&pipe->read, at - PIPE_BYTES, "a peer to read what was sent");
		piece = pipe_piece(at, PIPE_BYTES - (at - pipe->read), size - done);
		memcpy(pipe->bytes + at % PIPE_BYTES, (const char *)data + done, piece);
		peer_publish(&pipe->written, at + piece);
	}
}

void(peer_receive)(int rank, void *data, size_t size)
{
	struct pipe *pipe = pipe_between(rank, peer_team.self);

	for (size_t done = 0, piece; done < size; done += piece) {
		uint32_t at = pipe->read;

		peer_await_change(&pipe->written, at, "a message from a peer");
		piece = pipe_piece(at, pipe->written - at, size - done);
		memcpy((char *)data + done, pipe->bytes + at % PIPE_BYTES, piece);
		peer_publish(&pipe->read, at + piece);
	}
}

bool peer_has_sent(int rank)
{
	struct pipe *pipe = pipe_between(rank, peer_team.self);

	return pipe->written != pipe->read;
}

void(peer_swap)(const void *mine, void *theirs, size_t size)
{
	/* In pieces, or two large messages would each wait for the other to be read. */
	for (size_t done = 0, piece; done < size; done += piece) {
		piece = pipe_piece(0, PIPE_BYTES, size - done);
		peer_send(peer_team.self ^ 1, (const char *)mine + done, piece);
		peer_receive(peer_team.self ^ 1, (char *)theirs + done, piece);
	}
}

uint64_t(peer_swap_value)(uint64_t mine)
{
	uint64_t theirs;

	peer_swap(&mine, &theirs, sizeof(mine));
	return theirs;
}

void peer_wake(int rank)
{
	peer_send(rank, "!", 1);
}

void(peer_wait)(int rank)
{
	char token;

	peer_receive(rank, &token, 1);
	assert_int_equal(token, '!');
}

void(peer_barrier)(void)
{
	uint32_t reached = peer_self()->barriers;

	/* The exchange fails only if this peer is being killed. */
	if (reached == ALL_BARRIERS ||
	    !atomic_compare_exchange_strong(&peer_self()->barriers, &reached, reached + 1))
		peer_await_kill();
	syscall(SYS_futex, &peer_self()->barriers, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	for (int rank = 0; rank < peer_team.count; rank++)
		peer_await_at_least(&peer_team.peers[rank].barriers, reached + 1,
				    "every peer to reach a barrier");
}
