/* A process is held at each step of founding an XRC domain, while another opens domains. */
#include <dlfcn.h>
#include <string.h>

#include "tests/behaviour/support/xrc.h"

#define FOUNDER 1
#define EXCLUSIVE (O_CREAT | O_EXCL)

/* The founder has a pause after so many more calls, if not 0. */
static _Thread_local unsigned countdown;

/* The provider takes and seeks its locks through this. */
__attribute__((no_sanitize("thread"))) int fcntl64(int fd, int command, ...)
{
	int (*next)(int, int, ...) = dlsym(RTLD_NEXT, "fcntl64");
	int result, error;
	va_list arguments;

	va_start(arguments, command);
	result = next(fd, command, va_arg(arguments, void *));
	va_end(arguments);
	error = errno;
	if (countdown && !--countdown) {
		peer_swap_value(true);
		peer_wait(!FOUNDER);
	}
	errno = error;
	return result;
}

/* Says whether it made the domain. */
static bool try_to_found(int file)
{
	struct ibv_xrcd *domain = try_open_domain(file, EXCLUSIVE);

	if (!domain && errno == EBUSY)
		assert_non_null(strstr(last_explanation(), "may be stopped"));
	else if (!domain)
		assert_int_equal(errno, EINVAL);
	return domain;
}

static bool open_others(int existing)
{
	destroy(open_domain(existing, 0));
	expect_not_created(try_open_domain(existing, EXCLUSIVE), EINVAL);
	expect_not_created(try_open_domain(new_file(), 0), EAGAIN);
	destroy(open_domain(new_file(), O_CREAT));
	return false;
}

/* `act` is given a file whose domain the founder holds, or is founding; and says if it made one. */
static void pause_at_each_step(bool (*act)(int file), bool on_new_domain)
{
	int existing = new_shared_file();
	bool paused = true;
	unsigned step;

	if (peer_rank() == FOUNDER)
		open_domain(existing, O_CREAT);
	for (step = 1; paused; step++) {
		int file = new_shared_file();
		bool made = false;

		if (peer_rank() == FOUNDER) {
			countdown = step;
			made = try_to_found(file);
			paused = !countdown;
			countdown = 0;
			if (!paused)
				peer_swap_value(false);
		} else if ((paused = peer_swap_value(0))) {
			made = act(on_new_domain ? file : existing);
			peer_wake(FOUNDER);
		}
		assert_int_equal(made + peer_swap_value(made), 1);
	}
	assert_true(step > 4);
}

PEER_TEST(a_paused_founder_holds_up_no_other_opening, 2)
{
	pause_at_each_step(open_others, false);
}

PEER_TEST(a_rival_founder_wins_or_gives_up, 2)
{
	pause_at_each_step(try_to_found, true);
}
