/* A program that detaches, and closes descriptors that are not its own. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "process.h"

#define FIRST_FD (STDERR_FILENO + 1)
/* Beyond every number that the device had. */
#define END_FD 64

/* Eventfds, because they are the hardest to tell from the device's. Each holds its own number. */
static void replace_descriptors(void)
{
	assert_true(each_descriptor("", NULL) < END_FD / 2);
	closefrom(FIRST_FD);
	for (int fd = FIRST_FD; fd < END_FD; fd++)
		assert_int_equal(eventfd(fd, EFD_NONBLOCK), fd);
}

static void expect_own_descriptors(void *unused)
{
	(void)unused;
	for (int fd = FIRST_FD; fd < END_FD; fd++) {
		eventfd_t value;

		peer_note("descriptor %d", fd);
		assert_return_code(eventfd_read(fd, &value), errno);
		assert_int_equal(value, fd);
	}
}

static void fork_again(void *unused)
{
	replace_descriptors();
	peer_join(peer_fork(expect_own_descriptors, unused));
}

PEER_TEST(a_second_fork_spares_the_programs_descriptors, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.channel = new_channel()));

	trade_everything(endpoint, peer_rank() ^ 1);
	peer_join(peer_fork(fork_again, NULL));
	trade_everything(endpoint, peer_rank() ^ 1);
}

static void trade_as_a_daemon(void *reopens)
{
	replace_descriptors();
	if (*(bool *)reopens)
		device_forget();
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
	expect_own_descriptors(NULL);
}

static void a_child_works_after_closefrom(bool reopens)
{
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
	peer_join(peer_fork(trade_as_a_daemon, &reopens));
}
PEER_CASE(a_child_works_after_closefrom, on_the_inherited_context, 2, false);
PEER_CASE(a_child_works_after_closefrom, on_a_new_context, 2, true);

PEER_TEST(printing_to_closed_streams_does_no_harm, 2)
{
	static const char line[] = "a line that nobody will read\n";
	struct endpoint *endpoint;

	for (int fd = 0; fd < FIRST_FD; fd++)
		close(fd);
	endpoint = connect_pair(RC(.channel = new_channel()));
	trade_everything(endpoint, peer_rank() ^ 1);
	for (int fd = 0; fd < FIRST_FD; fd++) {
		assert_int_equal(write(fd, line, sizeof(line)), -1);
		assert_int_equal(fcntl(fd, F_GETFD), -1);
	}
	trade_everything(endpoint, peer_rank() ^ 1);
}
