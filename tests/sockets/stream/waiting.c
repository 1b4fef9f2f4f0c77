/* Calls that wait: signals, time-outs, other threads, and what a wait costs. */
#include <stdatomic.h>
#include <sys/resource.h>

#include "support.h"

struct reader {
	int fd;
	pthread_t thread;
	_Atomic pid_t id;
	_Atomic bool done;
	ssize_t result;
	int error;
};

static _Atomic int handled;

static void count(int number)
{
	handled += number != 0;
}

static void handle(int number, int flags)
{
	struct sigaction action = { .sa_handler = count, .sa_flags = flags };

	assert_ok(sigaction(number, &action, NULL));
}

static void *read_one(void *argument)
{
	struct reader *reader = argument;
	char byte;

	reader->id = gettid();
	reader->result = rread(reader->fd, &byte, 1);
	reader->error = errno;
	reader->done = true;
	return NULL;
}

static void start_reader(struct reader *reader, int fd)
{
	*reader = (struct reader){ .fd = fd };
	assert_int_equal(pthread_create(&reader->thread, NULL, read_one, reader), 0);
	peer_await(reader->id);
	await_sleep(reader->id);
}

static void expect_read(struct reader *reader, ssize_t result, int error)
{
	peer_await(reader->done);
	pthread_join(reader->thread, NULL);
	assert_int_equal(reader->result, result);
	if (result < 0)
		assert_int_equal(reader->error, error);
}

/* Both ends in this process. */
static int own_pair(int *other)
{
	int listener = new_listener(1);

	*other = connect_to(host, own_port(listener));
	return raccept(listener, NULL, NULL);
}

/* A signal that comes between two sleeps interrupts nothing, as one before the call would not. */
static void interrupt(struct reader *reader, int number)
{
	peer_await(reader->done || (pthread_kill(reader->thread, number), false));
	expect_read(reader, -1, EINTR);
}

PEER_TEST(each_handler_interrupts_or_restarts_as_it_asks, 1)
{
	int other, fd = own_pair(&other);
	struct reader reader;

	handle(SIGUSR1, SA_RESTART);
	for (int round = 0; round < 2; round++) {
		start_reader(&reader, fd);
		for (int i = 0, before = handled; i < 3; i++) {
			pthread_kill(reader.thread, SIGUSR1);
			peer_await(handled > before + i);
			await_sleep(reader.id);
		}
		assert_int_equal(rwrite(other, "x", 1), 1);
		expect_read(&reader, 1, 0);
		handle(SIGUSR2, 0);
	}
	start_reader(&reader, fd);
	interrupt(&reader, SIGUSR2);

	set_timeout(fd, SO_RCVTIMEO, PEER_WAIT_MS * 2);
	start_reader(&reader, fd);
	interrupt(&reader, SIGUSR1);
}

PEER_TEST(time_outs_end_waits_and_keep_what_has_moved, 2)
{
	static char bytes[1 << 20];
	int fd = pair_with((struct sizes){ .buffers = 4096 });
	uint64_t began = peer_now_ms();

	if (is_server()) {
		set_timeout(fd, SO_RCVTIMEO, 30);
		assert_fails((int)rread(fd, bytes, 1), EAGAIN, "");
		assert_true(peer_now_ms() - began >= 29);
		peer_wake(CLIENT);
		peer_wait(CLIENT);
		await_events(fd, POLLIN);
		assert_in_range(rrecv(fd, bytes, sizeof(bytes), MSG_WAITALL), 1, 4096);
		return;
	}
	peer_wait(SERVER);
	set_timeout(fd, SO_SNDTIMEO, 10);
	assert_int_equal(rwrite(fd, bytes, sizeof(bytes)), 4096);
	assert_fails((int)rwrite(fd, bytes, 1), EAGAIN, "");
	peer_wake(SERVER);
}

PEER_TEST(a_cancelled_thread_lets_go_of_the_socket, 1)
{
	int other, fd = own_pair(&other);
	struct reader reader;
	void *result;

#ifdef __SANITIZE_THREAD__
	peer_skip("ThreadSanitizer does not see the locks of a thread cancelled in poll()");
#endif
	start_reader(&reader, fd);
	pthread_cancel(reader.thread);
	pthread_join(reader.thread, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	send_stream(other, 10, 0);
	receive_stream(fd, 10, 0);
	assert_ok(rclose(fd));
	peer_await(fcntl(fd, F_GETFD) == -1);
}

PEER_TEST(another_thread_can_end_a_wait, 1)
{
	int other, fd = own_pair(&other);
	struct reader reader;

	start_reader(&reader, fd);
	assert_ok(rshutdown(fd, SHUT_RD));
	expect_read(&reader, 0, 0);

	start_reader(&reader, other);
	assert_ok(rclose(other));
	expect_read(&reader, -1, EBADF);
}

PEER_TEST(every_sleeper_gets_its_byte, 1)
{
	int other, fd = own_pair(&other);
	struct reader readers[4];

	for (int i = 0; i < 4; i++)
		start_reader(&readers[i], fd);
	assert_int_equal(rwrite(other, "four", 4), 4);
	for (int i = 0; i < 4; i++)
		expect_read(&readers[i], 1, 0);
}

static long wakings(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static uint64_t cpu_milliseconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

PEER_TEST(a_sleeping_socket_uses_no_processor, 2)
{
	int fd = pair();
	uint64_t used;
	long woken;

	for (int i = 0; i < 100; i++) {
		send_stream(fd, 10, 0);
		receive_stream(fd, 10, 0);
	}
	if (is_server()) {
		peer_sleep_ms(200);
		send_stream(fd, 1, 0);
		return;
	}
	used = cpu_milliseconds();
	woken = wakings();
	receive_stream(fd, 1, 0);
	assert_in_range(cpu_milliseconds() - used, 0, 30);
	assert_in_range(wakings() - woken, 0, 10);
}
