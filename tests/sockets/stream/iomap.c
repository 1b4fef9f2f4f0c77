/* Direct placement. */
#include "support.h"

#define SIZE 300000

static uint8_t memory[2][SIZE], source[2 * SIZE];

static void signal_peer(int fd)
{
	send_stream(fd, 1, 0);
}

static void await_peer(int fd)
{
	receive_stream(fd, 1, 0);
}

PEER_TEST(a_write_spans_mappings_and_lands_before_later_data, 2)
{
	int fd = pair_with((struct sizes){ .mappings = 2 });

	if (is_server()) {
		assert_int_equal(riomap(fd, memory[1], SIZE, PROT_WRITE, 0, 1000), 1000);
		assert_int_equal(riomap(fd, memory[0], SIZE, PROT_WRITE, 0, 1000 + SIZE),
				 1000 + SIZE);
		assert_fails((int)riomap(fd, source, 1, PROT_WRITE, 0, 0), ENOMEM, "takes 2");
		signal_peer(fd);
		await_peer(fd);
		assert_int_equal(memory[1][0], 0);
		verify(memory[1] + 1, SIZE - 1, 0);
		verify(memory[0], SIZE, SIZE - 1);
		return;
	}
	fill(source, sizeof(source), 0);
	assert_int_equal(riomap(fd, source, SIZE, PROT_NONE, 0, -1), (off_t)(uintptr_t)source);
	await_peer(fd);
	assert_fails((int)riowrite(fd, source, 1, 999, 0), EINVAL, "nothing at offset 0x3e7");
	assert_int_equal(riowrite(fd, source, 2 * SIZE, 1001, 0), 2 * SIZE - 1);
	assert_ok(riounmap(fd, source, SIZE));
	signal_peer(fd);
}

/* More rounds than there are credits. */
PEER_TEST(an_entry_is_free_again_once_unmapped, 2)
{
	int fd = pair_with((struct sizes){ .queues = 16, .mappings = 1 });

	for (int round = 0; round < 40; round++) {
		uint8_t *place = memory[0] + round * 100L;

		if (is_server()) {
			assert_int_equal(riomap(fd, place, 100, PROT_WRITE, 0, 0), 0);
			signal_peer(fd);
			await_peer(fd);
			verify(place, 100, round);
			assert_ok(riounmap(fd, place, 100));
		} else {
			await_peer(fd);
			fill(source, 100, round);
			assert_int_equal(riowrite(fd, source, 100, 0, 0), 100);
			signal_peer(fd);
		}
	}
	signal_peer(fd);
	await_peer(fd);
	assert_fails((int)riowrite(fd, source, 1, 0, 0), EINVAL, "mapped nothing");
}

PEER_TEST(a_mapping_waits_for_credit, 2)
{
	int fd = pair_with((struct sizes){ .queues = 16, .mappings = 1 });

	if (is_server()) {
		for (int i = 0; i < 16; i++)
			send_stream(fd, 1, i);
		assert_int_equal(riomap(fd, memory[0], 10, PROT_WRITE, 0, 0), 0);
		peer_wake(CLIENT);
		send_stream(fd, 1, 16);
		await_peer(fd);
		verify(memory[0], 10, 0);
		return;
	}
	peer_wait(SERVER);
	receive_stream(fd, 17, 0);
	fill(source, 10, 0);
	assert_int_equal(riowrite(fd, source, 10, 0, 0), 10);
	signal_peer(fd);
}

static void *read_signal(void *fd)
{
	char byte;

	return rread(*(int *)fd, &byte, 1) == 1 ? fd : NULL;
}

/* It needs room only in the send queue, whose completions the reading thread may take. */
PEER_TEST(a_write_goes_on_beside_a_reader_while_the_ring_is_full, 2)
{
	int fd = pair_with((struct sizes){ .buffers = 4096, .queues = 16, .mappings = 1 });
	pthread_t reader;
	size_t stuffed;
	void *result;

	if (is_server()) {
		assert_int_equal(riomap(fd, memory[0], SIZE, PROT_WRITE, 0, 0), 0);
		signal_peer(fd);
		peer_wait(CLIENT);
		signal_peer(fd);
		receive_stream(fd, peer_swap_value(0) + 1, 0);
		verify(memory[0], SIZE, 0);
		return;
	}
	await_peer(fd);
	stuffed = stuff(fd);
	assert_int_equal(pthread_create(&reader, NULL, read_signal, &fd), 0);
	fill(source, SIZE, 0);
	for (int round = 0; round < 20; round++)
		assert_int_equal(riowrite(fd, source, SIZE, 0, 0), SIZE);
	peer_wake(SERVER);
	pthread_join(reader, &result);
	assert_non_null(result);
	peer_swap_value(stuffed);
	send_stream(fd, 1, stuffed);
}

PEER_TEST(mistakes_are_refused, 2)
{
	int fd = pair();

	assert_fails((int)riomap(new_socket(), source, 1, PROT_NONE, 0, 0), ENOTCONN, "");
	assert_fails((int)riomap(fd, source, 1, PROT_WRITE, 0, 0), ENOMEM, "RDMA_IOMAPSIZE");
	assert_fails((int)riomap(fd, source, 1, PROT_READ, 0, 0), EINVAL, "prot is 0x1");
	assert_fails((int)riomap(fd, source, 0, PROT_NONE, 0, 0), EINVAL, "len 0");
	assert_fails(riounmap(fd, source, 1), EINVAL, "not mapped");
}
