/* What VERBENA_LOG=warn says of troubles that no call or completion explains, and how often. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "process.h"

#define FLOOD 256
/* The count of drops starts afresh after this long without one. */
#define LULL_MS 1000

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

/* False if it took long enough to have had a lull. */
static bool flood(const struct endpoint *endpoint)
{
	uint64_t began = peer_now_ms();

	for (int i = 0; i < FLOOD; i++)
		perform(endpoint, IBV_WR_SEND);
	peer_await(times_logged("dropped 256 messages so far") || peer_now_ms() - began >= LULL_MS);
	return peer_now_ms() - began < LULL_MS;
}

PEER_TEST(a_flood_of_drops_is_logged_ever_more_rarely, 1)
{
	struct endpoint *endpoint;

	start_log();
	endpoint = new_endpoint(UD());
	bring_up(endpoint, IBV_QPS_RTS);
	for (int tries = 1; !flood(endpoint); tries++) {
		assert_true(tries < 10);
		expect_quiet(endpoint);
		peer_sleep_ms(LULL_MS);
		assert_return_code(ftruncate(log_fd, 0), errno);
		assert_int_equal(lseek(log_fd, 0, SEEK_SET), 0);
	}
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
