#define PEER_HELPER
#include "peer.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Catches a peer that hangs inside the code under test, where no wait of ours bounds it. */
#define TEST_LIMIT_MS (6 * PEER_WAIT_MS)
#define PIPE_BYTES 16384
#define MAX_DEFERRED 64
#define MAX_OUTPUT 16384
#define MAX_REPORTED_PEERS 4
/* cmocka cuts a message at about this length, which loses most of a sanitizer's report. */
#define CMOCKA_MESSAGE_BYTES 1000
#define ALL_BARRIERS UINT32_MAX

enum life {
	RUNNING,
	STOPPED,
	GONE
};

/* What the supervisor accepts as a peer's end. */
enum ending {
	END_NOT_YET,
	END_EXIT,
	END_KILL,
	END_SKIP
};

struct peer {
	_Atomic pid_t pid;
	_Atomic uint32_t life;
	_Atomic uint32_t ending;
	_Atomic uint32_t barriers;
	const char *_Atomic file;
	_Atomic int line;
	char note[256];
	/* The supervisor's. */
	int output;
	int status;
};

struct pipe {
	_Atomic uint32_t written;
	_Atomic uint32_t read;
	char bytes[PIPE_BYTES];
};

static struct peer_test *first_test;
static struct peer_test **last_test = &first_test;

void (*peer_prologue)(int rank);

static struct peer *peers;
static struct pipe *pipes;
static int count;
static int self;

static struct {
	void (*function)(void *);
	void *argument;
} deferred[MAX_DEFERRED];
static int deferred_count;

/* cmocka catches these to go on to the next test. A peer wants them as a sanitizer set them. */
static const int crash_signals[] = { SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS };
#define CRASH_SIGNALS (sizeof(crash_signals) / sizeof(crash_signals[0]))
static struct sigaction crash_actions[CRASH_SIGNALS];

#ifdef __SANITIZE_THREAD__
/* TSan would otherwise sleep for a second in each peer that exits with a thread running. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
	return "atexit_sleep_ms=0:halt_on_error=1:die_after_fork=0";
}
#endif

uint64_t peer_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static struct timespec duration(uint64_t ms)
{
	return (struct timespec){ .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000 };
}

void peer_sleep_ms(unsigned ms)
{
	struct timespec left = duration(ms);

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

void peer_fail(const char *format, ...)
{
	va_list arguments;

	fflush(stdout);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	abort();
}

static _Noreturn void give_up(const char *what)
{
	peer_fail("gave up after %d ms of waiting for: %s", PEER_WAIT_MS, what);
}

void peer_be_patient(struct peer_patience *patience, const char *what)
{
	if (!patience->rounds++)
		patience->deadline = peer_now_ms() + PEER_WAIT_MS;
	if (patience->rounds < 200)
		return;
	if (peer_now_ms() > patience->deadline)
		give_up(what);
	usleep(patience->rounds < 2000 ? 20 : 1000);
}

static void publish(_Atomic uint32_t *word, uint32_t value)
{
	*word = value;
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* Sleeps until the word is no longer `seen`. */
static void await_change(_Atomic uint32_t *word, uint32_t seen, const char *what)
{
	uint64_t deadline = peer_now_ms() + PEER_WAIT_MS;

	while (*word == seen) {
		uint64_t now = peer_now_ms();
		struct timespec left = duration(deadline - now);

		if (now >= deadline)
			give_up(what);
		syscall(SYS_futex, word, FUTEX_WAIT, seen, &left, NULL, 0);
	}
}

static void await_at_least(_Atomic uint32_t *word, uint32_t wanted, const char *what)
{
	for (uint32_t seen; (seen = *word) < wanted;)
		await_change(word, seen, what);
}

int peer_rank(void)
{
	return self;
}

int peer_count(void)
{
	return count;
}

pid_t peer_pid(int rank)
{
	assert_in_range(rank, 0, count - 1);
	peer_await(peers[rank].pid);
	return peers[rank].pid;
}

void peer_defer(void (*function)(void *), void *argument)
{
	assert_true(deferred_count < MAX_DEFERRED);
	deferred[deferred_count].function = function;
	deferred[deferred_count++].argument = argument;
}

void peer_mark(const char *file, int line)
{
	/* Relaxed, or TSan would take a mark for synchronisation between a test's threads. */
	atomic_store_explicit(&peers[self].file, file, memory_order_relaxed);
	atomic_store_explicit(&peers[self].line, line, memory_order_relaxed);
}

void peer_note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(peers[self].note, sizeof(peers[self].note), format, arguments);
	va_end(arguments);
}

void peer_skip(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(peers[self].note, sizeof(peers[self].note), format, arguments);
	va_end(arguments);
	peers[self].ending = END_SKIP;
	_exit(0);
}

static struct pipe *pipe_between(int from, int to)
{
	assert_in_range(from, 0, count - 1);
	assert_in_range(to, 0, count - 1);
	return &pipes[from * count + to];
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
	struct pipe *pipe = pipe_between(self, rank);

	for (size_t done = 0, piece; done < size; done += piece) {
		uint32_t at = pipe->written;

		await_change(&pipe->read, at - PIPE_BYTES, "a peer to read what was sent");
		piece = pipe_piece(at, PIPE_BYTES - (at - pipe->read), size - done);
		memcpy(pipe->bytes + at % PIPE_BYTES, (const char *)data + done, piece);
		publish(&pipe->written, at + piece);
	}
}

void(peer_receive)(int rank, void *data, size_t size)
{
	struct pipe *pipe = pipe_between(rank, self);

	for (size_t done = 0, piece; done < size; done += piece) {
		uint32_t at = pipe->read;

		await_change(&pipe->written, at, "a message from a peer");
		piece = pipe_piece(at, pipe->written - at, size - done);
		memcpy((char *)data + done, pipe->bytes + at % PIPE_BYTES, piece);
		publish(&pipe->read, at + piece);
	}
}

bool peer_has_sent(int rank)
{
	struct pipe *pipe = pipe_between(rank, self);

	return pipe->written != pipe->read;
}

void(peer_swap)(const void *mine, void *theirs, size_t size)
{
	/* In pieces, or two large messages would each wait for the other to be read. */
	for (size_t done = 0, piece; done < size; done += piece) {
		piece = pipe_piece(0, PIPE_BYTES, size - done);
		peer_send(self ^ 1, (const char *)mine + done, piece);
		peer_receive(self ^ 1, (char *)theirs + done, piece);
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
	uint32_t reached = peers[self].barriers;

	/* The exchange fails only if this peer is being killed. */
	if (reached == ALL_BARRIERS ||
	    !atomic_compare_exchange_strong(&peers[self].barriers, &reached, reached + 1))
		peer_await_kill();
	syscall(SYS_futex, &peers[self].barriers, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	for (int rank = 0; rank < count; rank++)
		await_at_least(&peers[rank].barriers, reached + 1, "every peer to reach a barrier");
}

static void leave(int rank, enum ending ending)
{
	peers[rank].ending = ending;
	publish(&peers[rank].barriers, ALL_BARRIERS);
}

void(peer_await_exit)(int rank)
{
	await_at_least(&peers[rank].life, GONE, "a peer to end");
}

void(peer_kill)(int rank)
{
	pid_t pid = peer_pid(rank);

	leave(rank, END_KILL);
	assert_return_code(kill(pid, SIGKILL), errno);
	peer_await_exit(rank);
}

void(peer_stop)(int rank)
{
	assert_return_code(kill(peer_pid(rank), SIGSTOP), errno);
	await_at_least(&peers[rank].life, STOPPED, "a peer to stop");
}

void peer_continue(int rank)
{
	peers[rank].life = RUNNING;
	assert_return_code(kill(peer_pid(rank), SIGCONT), errno);
}

void peer_die_in(unsigned microseconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	/* The extra nanosecond keeps a delay of zero from disarming the timer. */
	struct itimerspec delay = { .it_value = { microseconds / 1000000,
						  microseconds % 1000000 * 1000L + 1 } };
	timer_t timer;

	leave(self, END_KILL);
	assert_return_code(timer_create(CLOCK_MONOTONIC, &event, &timer), errno);
	assert_return_code(timer_settime(timer, 0, &delay, NULL), errno);
}

void peer_await_kill(void)
{
	leave(self, END_KILL);
	for (;;)
		pause();
}

void peer_exit(void)
{
	leave(self, END_EXIT);
	exit(0);
}

void peer_exec(void)
{
	leave(self, END_KILL);
	execlp("sleep", "sleep", "600", NULL);
	peer_fail("exec sleep: %s", strerror(errno));
}

pid_t peer_fork(void (*function)(void *), void *argument)
{
	pid_t child = fork();

	assert_return_code(child, errno);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		function(argument);
		_exit(0);
	}
	return child;
}

void(peer_join)(pid_t child)
{
	int status = -1;

	peer_await(waitpid(child, &status, WNOHANG));
	if (status)
		peer_fail("a forked child ended with wait status 0x%x", status);
	if (peers[self].ending == END_SKIP)
		_exit(0);
}

static _Noreturn void become_peer(int rank, const struct peer_test *test, const sigset_t *mask)
{
	self = rank;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	for (size_t i = 0; i < CRASH_SIGNALS; i++)
		sigaction(crash_signals[i], &crash_actions[i], NULL);
	dup2(peers[rank].output, STDOUT_FILENO);
	dup2(peers[rank].output, STDERR_FILENO);
	for (int other = 0; other <= rank; other++)
		close(peers[other].output);
	/* A failed assertion must not jump back into this copy of the test runner. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);

	if (peer_prologue)
		peer_prologue(rank);
	test->run();
	peer_barrier();
	while (deferred_count--)
		deferred[deferred_count].function(deferred[deferred_count].argument);
	peer_exit();
}

static bool ended_well(const struct peer *peer)
{
	if (peer->ending == END_KILL)
		return WIFSIGNALED(peer->status) && WTERMSIG(peer->status) == SIGKILL;
	return peer->ending == END_EXIT && peer->status == 0;
}

static void notice_change(struct peer *peer, int options)
{
	if (peer->life != GONE && waitpid(peer->pid, &peer->status, options) > 0)
		publish(&peer->life, WIFSTOPPED(peer->status) ? STOPPED : GONE);
}

enum {
	ALL_WELL = -1,
	OUT_OF_TIME = -2
};

/* Returns the rank that failed or skipped first, or one of the above. */
static int supervise(const sigset_t *child_signal)
{
	uint64_t deadline = peer_now_ms() + TEST_LIMIT_MS;
	struct timespec interval = duration(100);

	while (peer_now_ms() < deadline) {
		bool busy = false;

		for (int rank = 0; rank < count; rank++) {
			struct peer *peer = &peers[rank];

			notice_change(peer, WNOHANG | WUNTRACED);
			if (peer->life == GONE && !ended_well(peer))
				return rank;
			busy |= peer->life != GONE && peer->ending != END_KILL;
		}
		if (!busy)
			return ALL_WELL;
		sigtimedwait(child_signal, NULL, &interval);
	}
	return OUT_OF_TIME;
}

static void reap_all(int started)
{
	for (int rank = 0; rank < started; rank++) {
		if (peers[rank].life != GONE)
			kill(peers[rank].pid, SIGKILL);
	}
	for (int rank = 0; rank < started; rank++)
		notice_change(&peers[rank], 0);
}

static void report_output(FILE *report, int rank)
{
	char text[MAX_OUTPUT];
	ssize_t length = pread(peers[rank].output, text, sizeof(text), 0);

	if (length > 0)
		fprintf(report, "%.*s%s", (int)length, text, text[length - 1] == '\n' ? "" : "\n");
}

static void report_peer(FILE *report, int rank, bool culprit)
{
	const struct peer *peer = &peers[rank];

	fprintf(report, "peer %d", rank);
	if (culprit && WIFSIGNALED(peer->status))
		fprintf(report, " failed (%s)", strsignal(WTERMSIG(peer->status)));
	else if (culprit)
		fprintf(report, " failed (exit status %d)", WEXITSTATUS(peer->status));
	if (peer->file)
		fprintf(report, ", last seen at %s:%d", peer->file, peer->line);
	if (peer->note[0])
		fprintf(report, " (%s)", peer->note);
	fputc('\n', report);
	report_output(report, rank);
}

/* The text lasts until the next failure. */
static const char *describe_failure(int culprit)
{
	static char text[(MAX_REPORTED_PEERS + 2) * MAX_OUTPUT];
	FILE *report = fmemopen(text, sizeof(text), "w");

	if (!report)
		return "a peer failed";
	if (culprit == OUT_OF_TIME)
		fprintf(report, "the test was still running after %d ms\n", TEST_LIMIT_MS);
	else
		report_peer(report, culprit, true);
	for (int rank = 0; rank < count && rank < MAX_REPORTED_PEERS; rank++) {
		if (rank != culprit)
			report_peer(report, rank, false);
	}
	fclose(report);
	return text;
}

static void *map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

static void start_peers(const struct peer_test *test, const sigset_t *mask)
{
	fflush(NULL);
	for (int rank = 0; rank < count; rank++) {
		pid_t pid;

		peers[rank].output = memfd_create("peer-output", MFD_CLOEXEC);
		pid = peers[rank].output < 0 ? -1 : fork();
		if (!pid)
			become_peer(rank, test, mask);
		if (pid < 0) {
			perror("starting a peer");
			reap_all(rank);
			exit(1);
		}
		peers[rank].pid = pid;
	}
}

static void run_peers(void **state)
{
	const struct peer_test *test = *state;
	const char *failure = NULL;
	sigset_t child_signal, mask;
	bool skipped;
	int culprit;

	count = test->count;
	peers = map_shared(count * sizeof(*peers));
	pipes = map_shared(count * count * sizeof(*pipes));
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &mask);

	start_peers(test, &mask);
	culprit = supervise(&child_signal);
	reap_all(count);

	/* A peer that was to be killed may have crashed first, after the others had finished. */
	for (int rank = 0; culprit == ALL_WELL && rank < count; rank++) {
		if (!ended_well(&peers[rank]))
			culprit = rank;
	}
	skipped = culprit >= 0 && peers[culprit].ending == END_SKIP;
	if (skipped)
		print_message("%s\n", peers[culprit].note);
	else if (culprit != ALL_WELL)
		failure = describe_failure(culprit);
	for (int rank = 0; rank < count; rank++) {
		if (culprit == ALL_WELL)
			report_output(stdout, rank);
		close(peers[rank].output);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	munmap(pipes, count * count * sizeof(*pipes));
	munmap(peers, count * sizeof(*peers));

	if (skipped)
		skip();
	if (failure && strlen(failure) > CMOCKA_MESSAGE_BYTES) {
		fputs(failure, stdout);
		fflush(stdout);
	}
	/* Unlike fail_msg(), this puts the text into every one of cmocka's output formats. */
	_assert_true(!failure, failure, test->file, 0);
}

void peer_register(struct peer_test *test)
{
	const char *file = basename(test->file);

	snprintf(test->full_name, sizeof(test->full_name), "%.*s/%s", (int)strcspn(file, "."), file,
		 test->name);
	*last_test = test;
	last_test = &test->next;
}

static bool matches(const char *name, const char *filter)
{
	char pattern[256];

	for (const struct peer_test *test = first_test; test; test = test->next) {
		if (!strcmp(test->full_name, filter))
			return !strcmp(name, filter);
	}
	snprintf(pattern, sizeof(pattern), "*%s*", filter);
	return !fnmatch(pattern, name, 0);
}

static bool is_selected(const struct peer_test *test, char *const *filters)
{
	bool choosing = false, chosen = false;

	for (char *const *filter = filters; *filter; filter++) {
		if (**filter != '!') {
			choosing = true;
			chosen |= matches(test->full_name, *filter);
		} else if (matches(test->full_name, *filter + 1)) {
			return false;
		}
	}
	return chosen || !choosing;
}

void peer_list(char *const *filters)
{
	for (const struct peer_test *test = first_test; test; test = test->next) {
		if (is_selected(test, filters))
			puts(test->full_name);
	}
}

int peer_main(const char *suite, char *const *filters)
{
	/* Static, so that a peer's leak check at exit finds it still in use. */
	static struct CMUnitTest *units;
	size_t selected = 0;

	for (struct peer_test *test = first_test; test; test = test->next) {
		if (!is_selected(test, filters))
			continue;
		units = reallocarray(units, selected + 1, sizeof(*units));
		if (!units)
			peer_fail("%s: out of memory", suite);
		units[selected++] =
			(struct CMUnitTest){ test->full_name, run_peers, NULL, NULL, test };
	}
	if (!selected) {
		fprintf(stderr, "%s: no test matches\n", suite);
		return 2;
	}
	for (size_t i = 0; i < CRASH_SIGNALS; i++)
		sigaction(crash_signals[i], NULL, &crash_actions[i]);
	return _cmocka_run_group_tests(suite, units, selected, NULL, NULL) != 0;
}
