#include "trial.h"

#include <ftw.h>
#include <infiniband/verbena.h>
#include <limits.h>
#include <linux/futex.h>
#include <rdma/rsocket.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/compiler.h"
#include "tests/behaviour/support/hosts.h"
#include "tests/lib/peer.h"

#define STALL_MS 10
/* For how long the holdings of a run without a shortage must stay as they are. */
#define SETTLED_MS 30
#define MAX_UNDO 64

/* What the ranks share in one run of the scenario. */
struct run {
	_Atomic bool abandoned;
	_Atomic unsigned meetings[RANKS];
	char letters[RANKS][2][64];
};

static struct {
	struct run runs[2];
	_Atomic unsigned stages[RANKS];
	const char *_Atomic doing[RANKS];
	_Atomic bool refused;
	struct holdings holdings[RANKS];
} * board;

int rank;
bool trial_verbose;
unsigned trial_patience_ms = PEER_WAIT_MS;

static int ranks;
static struct run *run;
static jmp_buf unwinding;
static bool undoing, repeating;
static char old_cause[512];

static struct {
	const char *name;
	int (*function)(void *);
	void *object;
} undo[MAX_UNDO];
static int undo_count;

bool is_second_run(void)
{
	return run == &board->runs[1];
}

void trial_fail(const char *format, ...)
{
	va_list arguments;

	printf("rank %d, %s the shortage, at %s: ", rank, is_second_run() ? "after" : "during",
	       board->doing[rank]);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\nits last cause: %s\n", verbena_last_error());
	fflush(stdout);
	_exit(1);
}

static void accept_error(const char *what, const char *cause)
{
	if (!shortage_has_begun() || is_second_run())
		trial_fail("%s, though nothing is short: %s", what, cause);
	if (!cause || !*cause)
		trial_fail("%s, with no cause", what);
	if (trial_verbose)
		printf("accepted %s: %s\n", what, cause);
	board->refused = true;
}

static _Noreturn void abandon(void)
{
	run->abandoned = true;
	syscall(SYS_futex, &run->meetings[rank], FUTEX_WAKE, 1);
	longjmp(unwinding, 1);
}

void give_up(const char *what, const char *cause)
{
	accept_error(what, cause);
	abandon();
}

const char *new_cause(void)
{
	return strcmp(verbena_last_error(), old_cause) ? verbena_last_error() : NULL;
}

void step_begin(const char *text)
{
	board->doing[rank] = text;
	shortage_catch_up();
	/* A refusal that needs nothing, so that even a cause which repeats is seen to be new. */
	repoll_create(-1);
	snprintf(old_cause, sizeof(old_cause), "%s", verbena_last_error());
	errno = 0;
}

static bool means_broken_connection(int error)
{
	return error == ECONNREFUSED || error == ECONNRESET || error == ECONNABORTED ||
	       error == ENOTCONN || error == EPIPE || error == ETIMEDOUT || error == EINVAL;
}

/* 0 if the call succeeded. */
static int error_of(long result, int convention)
{
	int error = convention == RETURNS_ERRNO	    ? (int)result
		    : convention == RETURNS_NEGATED ? (int)-result
						    : errno;

	if (convention == RETURNS_POINTER ? result != 0
	    : convention == RETURNS_ERRNO ? result == 0
					  : result >= 0)
		return 0;
	if (error <= 0 || (convention == RETURNS_MINUS_ONE && result != -1))
		trial_fail("returned %ld with errno %d", result, errno);
	return error;
}

bool step_failed(long result, int manner)
{
	const struct shortage *shortage = shortage_planned();
	int error = error_of(result, manner & CONVENTION);
	bool repeated = repeating;

	repeating = false;
	if (!error || (manner & MAY_WAIT && (error == EAGAIN || error == EINPROGRESS)))
		return false;
	if (repeated)
		trial_fail("%s, again once the shortage had ended", strerror(error));
	accept_error(strerror(error), manner & CAUSELESS ? "none is due" : new_cause());
	if (error != shortage->error && error != ENOMEM &&
	    !(manner & CONNECTED && means_broken_connection(error)))
		trial_fail("the error is %s", strerror(error));
	if (!undoing && (shortage->lasting || manner & CONNECTED))
		abandon();
	shortage_end();
	repeating = true;
	return true;
}

void push_undo(const char *name, int (*function)(void *), void *object)
{
	REQUIRE(undo_count < MAX_UNDO);
	undo[undo_count].name = name;
	undo[undo_count].function = function;
	undo[undo_count++].object = object;
}

static void undo_all(void)
{
	int result;

	undoing = true;
	while (undo_count) {
		undo_count--;
		do {
			step_begin(undo[undo_count].name);
			result = undo[undo_count].function(undo[undo_count].object);
		} while (step_failed(result, result < 0 ? RETURNS_MINUS_ONE : RETURNS_ERRNO));
	}
	undoing = false;
}

/* Returns how many milliseconds the wait has taken. */
static uint64_t rest(struct patience *patience)
{
	if (!patience->rounds++)
		patience->since = peer_now_ms();
	shortage_catch_up();
	usleep(patience->rounds < 4 ? 1 : patience->rounds < 12 ? 100 : 1000);
	return peer_now_ms() - patience->since;
}

static void advance(_Atomic unsigned *count)
{
	++*count;
	syscall(SYS_futex, count, FUTEX_WAKE, 1);
}

/* Whether the partner's count has reached this rank's, which it awaits for a moment. */
static bool caught_up(_Atomic unsigned counts[RANKS])
{
	unsigned theirs = counts[!rank];

	if (ranks == 1 || theirs >= counts[rank])
		return true;
	shortage_catch_up();
	syscall(SYS_futex, &counts[!rank], FUTEX_WAIT, theirs,
		&(struct timespec){ .tv_nsec = STALL_MS * 1000000 });
	return false;
}

void keep_waiting(struct patience *patience, const char *what)
{
	uint64_t waited = rest(patience);

	board->doing[rank] = what;
	if (run->abandoned)
		abandon();
	if (waited > STALL_MS && shortage_has_begun())
		shortage_end();
	if (waited > trial_patience_ms)
		trial_fail("it never came to be");
}

bool partner_waits(void)
{
	return run->meetings[!rank] > run->meetings[rank];
}

void trade(const void *mine, void *theirs, size_t size)
{
	unsigned meeting = run->meetings[rank];

	REQUIRE(size <= sizeof(run->letters[0][0]));
	memcpy(run->letters[rank][meeting % 2], mine, size);
	advance(&run->meetings[rank]);
	board->doing[rank] = "a meeting";
	/*
	 * This wait ends no shortage, so a call of the partner's that blocks during one is caught.
	 */
	while (!caught_up(run->meetings)) {
		if (run->abandoned)
			abandon();
	}
	memcpy(theirs, run->letters[!rank][meeting % 2], size);
}

void meet(void)
{
	char nothing = 0;

	trade(&nothing, &nothing, 0);
}

void begin_shortage(void)
{
	meet();
	shortage_arm(rank);
	meet();
}

void in_child(void (*function)(void *), void *argument)
{
	struct patience patience = { 0, 0 };
	pid_t child = fork();
	int status = -1;

	REQUIRE(child >= 0);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		undo_count = 0;
		if (!setjmp(unwinding))
			function(argument);
		undo_all();
		_exit(0);
	}
	while (!waitpid(child, &status, WNOHANG))
		rest(&patience);
	if (status)
		trial_fail("its child ended with wait status %#x", status);
	if (run->abandoned)
		abandon();
}

static void finish_stage(void)
{
	advance(&board->stages[rank]);
	while (!caught_up(board->stages))
		continue;
}

static int remove_entry(const char *path, const struct stat *status VB_UNUSED, int type VB_UNUSED,
			struct FTW *walk VB_UNUSED)
{
	return remove(path);
}

/* So that each trial makes the fabric's directory and files anew. */
static void use_new_fabric(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/trial", getenv("VERBENA_FABRIC"));
	setenv("VERBENA_FABRIC", path, 1);
	if (!rank || !on_one_host(0, rank))
		nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void run_once(const struct scenario *scenario, struct run *shared)
{
	run = shared;
	finish_stage();
	if (!setjmp(unwinding)) {
		scenario->run();
		meet();
	}
	undo_all();
	finish_stage();
	shortage_end();
}

/* A library's thread may still be clearing up. */
static struct holdings settled_holdings(void)
{
	struct holdings before, now = holdings_now();

	do {
		before = now;
		peer_sleep_ms(SETTLED_MS);
		now = holdings_now();
	} while (memcmp(&before, &now, sizeof(now)));
	return now;
}

static void await_holdings(struct holdings bound)
{
	struct patience patience = { 0, 0 };

	board->doing[rank] = "the end";
	while (!holdings_within(holdings_now(), bound)) {
		if (rest(&patience) < trial_patience_ms)
			continue;
		holdings_print("without a shortage", bound);
		holdings_print("now", holdings_now());
		holdings_print_blocks();
		trial_fail("something has leaked");
	}
}

static _Noreturn void play(const struct scenario *scenario, int runs, const struct holdings *bounds)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Catches a call that never returns. */
	alarm(2 * trial_patience_ms / 1000 + 1);
	host_enter(rank);
	use_new_fabric();
	run_once(scenario, &board->runs[0]);
	if (runs > 1)
		run_once(scenario, &board->runs[1]);
	if (bounds) {
		await_holdings(bounds[rank]);
	} else {
		REQUIRE(imports_cover_provider());
		board->holdings[rank] = settled_holdings();
	}
	finish_stage();
	exit(0);
}

/* The first rank that fails takes the other with it. */
static bool supervise(pid_t pids[RANKS])
{
	bool passed = true;

	for (int left = ranks; left; left--) {
		int status = -1, ended = wait(&status) == pids[1];

		pids[ended] = 0;
		if (!status || !passed)
			continue;
		passed = false;
		if (WIFSIGNALED(status))
			printf("rank %d %s at %s\n", ended,
			       WTERMSIG(status) == SIGALRM ? "hung" : strsignal(WTERMSIG(status)),
			       board->doing[ended]);
		if (pids[!ended]) {
			printf("rank %d was at %s\n", !ended, board->doing[!ended]);
			kill(pids[!ended], SIGKILL);
		}
	}
	return passed;
}

struct outcome trial_run(const struct scenario *scenario, const struct shortage *shortage, int runs,
			 const struct holdings *bounds)
{
	struct outcome outcome;
	pid_t pids[RANKS] = { 0 };

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (board == MAP_FAILED)
		peer_fail("mmap: %m");
	shortage_plan(shortage);
	ranks = scenario->ranks;
	for (rank = 0; rank < ranks; rank++) {
		board->doing[rank] = "the start";
		pids[rank] = fork();
		if (pids[rank] < 0)
			peer_fail("fork: %m");
		if (!pids[rank])
			play(scenario, runs, bounds);
	}
	outcome.passed = supervise(pids);
	outcome.refused = board->refused;
	memcpy(outcome.holdings, board->holdings, sizeof(outcome.holdings));
	munmap(board, sizeof(*board));
	return outcome;
}
