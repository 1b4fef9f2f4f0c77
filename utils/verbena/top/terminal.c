#include "utils/verbena/top/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/compiler.h"

/* The other screen, without cursor or wrapping. CAN ends a sequence that a signal cut short. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\030\033[m\033[?7h\033[?25h\033[?1049l"
#define SEQUENCE_MS 50

static struct termios found;
static volatile sig_atomic_t entered, stop_signal, continued;
/* Signals that do not end the process come in only during a wait, and so never within a frame. */
static sigset_t while_waiting;

static void say(const char *text)
{
	while (write(STDOUT_FILENO, text, strlen(text)) < 0 && errno == EINTR)
		continue;
}

/* Safe in a signal handler. */
void terminal_close(void)
{
	if (!entered)
		return;
	tcsetattr(STDIN_FILENO, TCSANOW, &found);
	say(LEAVE);
	entered = false;
}

static void handle(int number, void (*handler)(int), struct sigaction *old)
{
	struct sigaction action = { .sa_handler = handler };

	sigfillset(&action.sa_mask);
	sigaction(number, &action, old);
}

static void on_fatal(int number)
{
	terminal_close();
	handle(number, SIG_DFL, NULL);
	raise(number);
}

static void on_news(int number)
{
	if (number == SIGCONT)
		continued = true;
	else if (number != SIGWINCH)
		stop_signal = number;
}

/* Lets the signal act as it would by default: raised here, or else by using the terminal. */
static int yield_to(int number, bool raised)
{
	struct sigaction old;
	sigset_t one;
	int result;

	sigemptyset(&one);
	sigaddset(&one, number);
	handle(number, SIG_DFL, &old);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	result = raised ? raise(number) : tcdrain(STDIN_FILENO);
	sigprocmask(SIG_BLOCK, &one, NULL);
	sigaction(number, &old, NULL);
	return result;
}

static bool enter(void)
{
	struct termios modes;

	/* In the background this stops, until the terminal is ours. */
	while (yield_to(SIGTTOU, false)) {
		if (errno != EINTR)
			return false;
	}
	if (!entered && tcgetattr(STDIN_FILENO, &found))
		return false;
	modes = found;
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	modes.c_iflag &= ~(tcflag_t)IXON;
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	entered = true;
	say(ENTER);
	return !tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

bool terminal_is_usable(void)
{
	const char *kind = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && kind && *kind &&
	       strcmp(kind, "dumb") != 0;
}

bool terminal_open(void)
{
	static const int news[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH };
	sigset_t held;

	sigemptyset(&held);
	for (size_t i = 0; i < VB_ARRAY_SIZE(news); i++)
		sigaddset(&held, news[i]);
	sigprocmask(SIG_BLOCK, &held, &while_waiting);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction old;

		if (number != SIGCHLD && number != SIGURG && !sigaction(number, NULL, &old) &&
		    old.sa_handler == SIG_DFL)
			handle(number, sigismember(&held, number) ? on_news : on_fatal, NULL);
	}
	atexit(terminal_close);
	return enter();
}

void terminal_measure(struct screen *screen)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	screen->width = size.ws_col ?: 80;
	screen->height = size.ws_row ?: 24;
}

/* The next byte of a key's sequence, or 0. */
static char read_more(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char byte;

	if (poll(&input, 1, SEQUENCE_MS) <= 0 || read(STDIN_FILENO, &byte, 1) != 1)
		return '\0';
	return byte;
}

/* After ESC (ECMA-48, 5.4). An unknown one is read whole, so that no part acts as a key. */
static int read_sequence(void)
{
	char byte = read_more(), first;

	if (byte != '[' && byte != 'O')
		return KEY_NONE;
	first = byte = read_more();
	for (int length = 0; byte >= ' ' && byte < '@'; length++) {
		first = length ? '\0' : first;
		byte = read_more();
	}
	switch (byte == '~' ? first : byte) {
	case 'A':
		return KEY_UP;
	case 'B':
		return KEY_DOWN;
	case '5':
		return KEY_PAGE_UP;
	case '6':
		return KEY_PAGE_DOWN;
	case 'H':
	case '1':
		return KEY_HOME;
	case 'F':
	case '4':
		return KEY_END;
	default:
		return KEY_NONE;
	}
}

static int read_key(void)
{
	unsigned char byte;
	ssize_t length = read(STDIN_FILENO, &byte, 1);

	if (length == 1)
		return byte == '\033' ? read_sequence() : byte;
	return length && (errno == EINTR || errno == EAGAIN) ? KEY_NONE : KEY_HANG_UP;
}

int terminal_wait(uint64_t deadline)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	uint64_t now = vb_now(), left = deadline - vb_min(now, deadline);
	struct timespec timeout = vb_timespec(left);

	if (ppoll(&input, 1, deadline == VB_NEVER ? NULL : &timeout, &while_waiting) > 0)
		return read_key();
	if (stop_signal) {
		terminal_close();
		yield_to(stop_signal, true);
	}
	/* After SIGSTOP too, when a shell may have set its own modes. */
	if ((stop_signal || continued) && !enter())
		return KEY_HANG_UP;
	stop_signal = 0;
	continued = false;
	return KEY_NONE;
}
