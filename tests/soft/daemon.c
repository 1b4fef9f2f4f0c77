/* A program that detaches: it closes descriptors that are not its own, and keeps a log. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "process.h"
#include "sentence.h"

#define FIRST_FD (STDERR_FILENO + 1)
/* Beyond every number that the device had. */
#define END_FD 64
#define FLOOD 256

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

PEER_TEST(a_bad_way_of_copying_fails_the_listing, 1)
{
	setenv("VERBENA_COPY", "rnig", 1);
	expect_not_created(ibv_get_device_list(NULL), EINVAL);
	expect_sentence(last_explanation(), "ibv_get_device_list", "VERBENA_COPY", "rnig",
			"ring or auto");
}

static int log_fd, real_stderr;

/* Comes before the device is opened. */
static void start_log(void)
{
	setenv("VERBENA_LOG", "warn", 1);
	log_fd = memfd_create("log", MFD_CLOEXEC);
	real_stderr = dup(STDERR_FILENO);
	dup2(log_fd, STDERR_FILENO);
}

static size_t times_logged(const char *words)
{
	static char text[64 * KIB];
	ssize_t length = pread(log_fd, text, sizeof(text) - 1, 0);
	size_t count = 0;

	assert_return_code(length, errno);
	text[length] = '\0';
	for (const char *at = text; (at = strstr(at, words)); at++)
		count++;
	return count;
}

PEER_TEST(an_endless_rnr_wait_is_logged_once_after_a_second, 2)
{
	struct transfer *transfer;
	uint64_t began;

	start_log();
	transfer = new_transfer(RC(), IBV_WR_SEND, SMALL);
	if (is_requester()) {
		began = peer_now_ms();
		transfer_start(transfer);
		peer_await(times_logged("retrying a request for a second"));
		assert_true(peer_now_ms() - began >= 1000);
		/* Long enough for more retries. */
		peer_sleep_ms(250);
	}
	peer_barrier();
	if (!is_requester())
		transfer_post_receive(transfer);
	transfer_finish(transfer);
	assert_int_equal(times_logged("retrying"), is_requester());
	assert_int_equal(times_logged("receive"), is_requester());
	dup2(real_stderr, STDERR_FILENO);
}

PEER_TEST(a_flood_of_drops_is_logged_ever_more_rarely, 1)
{
	struct endpoint *endpoint;

	start_log();
	endpoint = new_endpoint(UD());
	bring_up(endpoint, IBV_QPS_RTS);
	for (int i = 0; i < FLOOD; i++)
		perform(endpoint, IBV_WR_SEND);
	peer_await(times_logged("dropped 256 messages so far"));
	dup2(real_stderr, STDERR_FILENO);
	/* Each of the first 8, then the 16th, 32nd, 64th, 128th and 256th. */
	assert_int_equal(times_logged("dropped a message"), 8);
	assert_int_equal(times_logged("messages so far"), 5);
}

static int stand_in = -1;

static void displace_listener(int fd)
{
	struct sockaddr_un address = { 0 };
	socklen_t size = sizeof(address);

	if (stand_in >= 0 || getsockname(fd, (struct sockaddr *)&address, &size) ||
	    !strstr(address.sun_path, "node-"))
		return;
	stand_in = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	assert_return_code(unlink(address.sun_path), errno);
	assert_return_code(bind(stand_in, (struct sockaddr *)&address, size), errno);
	assert_return_code(listen(stand_in, 1), errno);
}

/* Every release's hello begins with these two words. */
static void answer_as_version_1(void)
{
	static const uint32_t hello[] = { 0x6e627276, 1 };
	int caller = accept4(stand_in, NULL, NULL, SOCK_CLOEXEC);

	if (caller >= 0)
		assert_int_equal(write(caller, hello, sizeof(hello)), sizeof(hello));
}

static void another_version_is_named(enum ibv_qp_type type)
{
	struct endpoint *endpoint;

	start_log();
	endpoint = new_endpoint(SETTINGS(type, IMPATIENT));
	if (!is_requester())
		each_descriptor("socket:", displace_listener);
	meet(endpoint, peer_rank() ^ 1);
	if (is_requester()) {
		bring_up(endpoint, IBV_QPS_RTS);
		post(endpoint, IBV_WR_SEND);
		expect_send_status(endpoint, 0,
				   type == IBV_QPT_RC ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS);
		peer_wake(RESPONDER);
	} else {
		peer_await((answer_as_version_1(), peer_has_sent(REQUESTER)));
	}
	dup2(real_stderr, STDERR_FILENO);
	assert_int_equal(times_logged("speaks version 1,"), is_requester());
	assert_int_equal(times_logged("runs a version of Verbena"), is_requester());
}
PEER_CASE(another_version_is_named, rc, 2, IBV_QPT_RC);
PEER_CASE(another_version_is_named, ud, 2, IBV_QPT_UD);
