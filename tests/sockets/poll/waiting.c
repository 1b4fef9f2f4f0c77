/* What rpoll(), rselect() and repoll_wait() share: time, signals, cancellation and sleep. */
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "common/clock.h"
#include "tests/sockets/poll/support.h"

/* Waits for a stream or a pipe to be readable. */
struct scene {
	int (*wait)(struct scene *scene, int timeout);
	int ends[2], pipe[2], epfd;
	bool stream_ready, pipe_ready;
};

static int by_poll(struct scene *scene, int timeout)
{
	static _Thread_local struct pollfd fds[3];
	int count;

	fds[0] = (struct pollfd){ scene->ends[0], POLLIN, -1 };
	fds[1] = (struct pollfd){ -1, POLLIN, -1 };
	fds[2] = (struct pollfd){ scene->pipe[0], POLLIN, -1 };
	count = rpoll(fds, 3, timeout);
	assert_int_equal(fds[1].revents, 0);
	scene->stream_ready = fds[0].revents;
	scene->pipe_ready = fds[2].revents;
	return count;
}

static int by_select(struct scene *scene, int timeout)
{
	struct timeval time = { timeout / 1000, timeout % 1000 * 1000L };
	fd_set set;
	int count;

	FD_ZERO(&set);
	FD_SET(scene->ends[0], &set);
	FD_SET(scene->pipe[0], &set);
	count = rselect(FD_SETSIZE, &set, NULL, NULL, timeout < 0 ? NULL : &time);
	scene->stream_ready = FD_ISSET(scene->ends[0], &set);
	scene->pipe_ready = FD_ISSET(scene->pipe[0], &set);
	return count;
}

static int by_epoll(struct scene *scene, int timeout)
{
	struct epoll_event events[4];
	int count = repoll_wait(scene->epfd, events, 4, timeout);

	scene->stream_ready = scene->pipe_ready = false;
	for (int i = 0; i < count; i++) {
		scene->stream_ready |= events[i].data.fd == scene->ends[0];
		scene->pipe_ready |= events[i].data.fd == scene->pipe[0];
	}
	return count;
}

static void set_up(struct scene *scene)
{
	stream_pair(&rsockets, scene->ends);
	assert_ok(pipe(scene->pipe));
	scene->epfd = repoll_create(0);
	for (int i = 0; i < 2; i++) {
		struct epoll_event event = { EPOLLIN,
					     { .fd = i ? scene->pipe[0] : scene->ends[0] } };

		assert_ok(repoll_ctl(scene->epfd, EPOLL_CTL_ADD, event.data.fd, &event));
	}
}

static int wait_for_ever(void *argument)
{
	struct scene *scene = argument;

	return scene->wait(scene, -1);
}

static void either_kind_wakes(struct scene *scene)
{
	struct sleeper sleeper;

	start_sleeper(&sleeper, wait_for_ever, scene);
	send_byte(scene->ends[1]);
	assert_int_equal(join_sleeper(&sleeper), 1);
	assert_true(scene->stream_ready && !scene->pipe_ready);
	receive_byte(scene->ends[0]);

	start_sleeper(&sleeper, wait_for_ever, scene);
	assert_int_equal(write(scene->pipe[1], "x", 1), 1);
	assert_int_equal(join_sleeper(&sleeper), 1);
	assert_true(!scene->stream_ready && scene->pipe_ready);

	send_byte(scene->ends[1]);
	await_events(&rsockets, scene->ends[0], POLLIN);
	assert_int_equal(scene->wait(scene, 0), 2);
}

static void never_ends_early(struct scene *scene)
{
	for (int timeout = 0; timeout < 20; timeout = 3 * timeout + 1) {
		uint64_t start = vb_now();

		/* Its completion wakes the wait, which must go on. */
		send_byte(scene->ends[0]);
		assert_int_equal(scene->wait(scene, timeout), 0);
		assert_true(vb_now() - start >= (uint64_t)timeout * VB_MILLISECOND);
		assert_false(scene->stream_ready || scene->pipe_ready);
	}
}

static uint64_t cpu_time(clockid_t clock)
{
	struct timespec time;

	assert_ok(clock_gettime(clock, &time));
	return (uint64_t)time.tv_sec * VB_SECOND + (uint64_t)time.tv_nsec;
}

static bool stands_still(clockid_t clock)
{
	uint64_t before = cpu_time(clock);

	peer_sleep_ms(50);
	return cpu_time(clock) == before;
}

static void sleep_uses_no_cpu(struct scene *scene)
{
	struct sleeper sleeper;
	clockid_t clock;

	/* Traffic leaves the socket's descriptor readable. */
	assert_int_equal(scene->wait(scene, 1), 0);
	send_byte(scene->ends[1]);
	receive_byte(scene->ends[0]);
	start_sleeper(&sleeper, wait_for_ever, scene);
	assert_int_equal(pthread_getcpuclockid(sleeper.thread, &clock), 0);
	peer_await(stands_still(clock));
	send_byte(scene->ends[1]);
	assert_int_equal(join_sleeper(&sleeper), 1);
}

static _Atomic int handled;

static void handle(int number)
{
	handled = number;
}

static int wait_and_check_mask(void *scene)
{
	int result = wait_for_ever(scene);
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	assert_false(sigismember(&mask, SIGUSR1));
	return result;
}

static void a_signal_interrupts(struct scene *scene)
{
	struct sigaction action = { .sa_handler = handle, .sa_flags = SA_RESTART };
	struct sleeper sleeper;

	assert_ok(sigaction(SIGUSR1, &action, NULL));
	start_sleeper(&sleeper, wait_and_check_mask, scene);
	/* The signal comes as the sleeper is being woken for nothing. */
	send_byte(scene->ends[0]);
	pthread_kill(sleeper.thread, SIGUSR1);
	assert_errno(join_sleeper(&sleeper), EINTR);
	peer_await(handled == SIGUSR1);
}

static void cancelling_leaves_it_usable(struct scene *scene)
{
	struct sleeper sleeper;
	void *result;

	start_sleeper(&sleeper, wait_for_ever, scene);
	pthread_cancel(sleeper.thread);
	pthread_join(sleeper.thread, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	send_byte(scene->ends[1]);
	assert_int_equal(scene->wait(scene, PEER_WAIT_MS), 1);
	assert_ok(rclose(scene->ends[0]));
	await_events(&rsockets, scene->ends[1], POLLRDHUP);
}

static void play(void (*test)(struct scene *), int (*wait)(struct scene *, int))
{
	struct scene scene = { .wait = wait };

	set_up(&scene);
	test(&scene);
}

#define FOR_EACH_CALL(test)                                                                        \
	PEER_CASE(play, test##_in_rpoll, 1, test, by_poll);                                        \
	PEER_CASE(play, test##_in_rselect, 1, test, by_select);                                    \
	PEER_CASE(play, test##_in_repoll, 1, test, by_epoll)

FOR_EACH_CALL(either_kind_wakes);
FOR_EACH_CALL(never_ends_early);
FOR_EACH_CALL(sleep_uses_no_cpu);
FOR_EACH_CALL(a_signal_interrupts);
FOR_EACH_CALL(cancelling_leaves_it_usable);

PEER_TEST(a_list_may_be_as_long_as_the_limit, 1)
{
	static struct pollfd fds[2001];
	struct rlimit limit;
	int ends[2];

	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max < 2000 ? limit.rlim_max : 2000;
	assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
	stream_pair(&rsockets, ends);
	for (size_t i = 0; i <= limit.rlim_cur; i++)
		fds[i] = (struct pollfd){ i % 100 == 99 ? ends[0] : -1, POLLIN, 0 };
	assert_int_equal(rpoll(fds, limit.rlim_cur, 5), 0);
	assert_errno(rpoll(fds, limit.rlim_cur + 1, 0), EINVAL);
	send_byte(ends[1]);
	await_events(&rsockets, ends[0], POLLIN);
	assert_int_equal(rpoll(fds, limit.rlim_cur, -1), limit.rlim_cur / 100);
	assert_errno(rpoll(NULL, 1, 0), EFAULT);
	assert_int_equal(rpoll(NULL, 0, 1), 0);
}
