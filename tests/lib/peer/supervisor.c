/* Starts the peers of one test, watches them, and gives cmocka the verdict. */
#include "tests/lib/peer/team.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* cmocka cuts a message at about this length, which loses most of a sanitizer's report. */
#define CMOCKA_MESSAGE_BYTES 1000

struct peer_team peer_team;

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

void peer_save_crash_actions(void)
{
	for (size_t i = 0; i < CRASH_SIGNALS; i++)
		sigaction(crash_signals[i], NULL, &crash_actions[i]);
}

static _Noreturn void become_peer(int rank, const struct peer_test *test, const sigset_t *mask)
{
	peer_team.self = rank;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	for (size_t i = 0; i < CRASH_SIGNALS; i++)
		sigaction(crash_signals[i], &crash_actions[i], NULL);
	dup2(peer_team.peers[rank].output, STDOUT_FILENO);
	dup2(peer_team.peers[rank].output, STDERR_FILENO);
	for (int other = 0; other <= rank; other++)
		close(peer_team.peers[other].output);
	/* A failed assertion must not jump back into this copy of the test runner. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	peer_play(test);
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
		peer_publish(&peer->life, WIFSTOPPED(peer->status) ? STOPPED : GONE);
}

/* Returns the culprit. */
static int supervise(const sigset_t *child_signal)
{
	uint64_t deadline = peer_now_ms() + TEST_LIMIT_MS;
	struct timespec interval = peer_duration(100);

	while (peer_now_ms() < deadline) {
		bool busy = false;

		for (int rank = 0; rank < peer_team.count; rank++) {
			struct peer *peer = &peer_team.peers[rank];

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
		if (peer_team.peers[rank].life != GONE)
			kill(peer_team.peers[rank].pid, SIGKILL);
	}
	for (int rank = 0; rank < started; rank++)
		notice_change(&peer_team.peers[rank], 0);
}

/* A peer that was to be killed may have crashed first, after the others had finished. */
static int find_late_culprit(void)
{
	for (int rank = 0; rank < peer_team.count; rank++) {
		if (!ended_well(&peer_team.peers[rank]))
			return rank;
	}
	return ALL_WELL;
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
	for (int rank = 0; rank < peer_team.count; rank++) {
		pid_t pid;

		peer_team.peers[rank].output = memfd_create("peer-output", MFD_CLOEXEC);
		pid = peer_team.peers[rank].output < 0 ? -1 : fork();
		if (!pid)
			become_peer(rank, test, mask);
		if (pid < 0) {
			perror("starting a peer");
			reap_all(rank);
			exit(1);
		}
		peer_team.peers[rank].pid = pid;
	}
}

static void fail_with(const struct peer_test *test, const char *failure)
{
	if (strlen(failure) > CMOCKA_MESSAGE_BYTES) {
		fputs(failure, stdout);
		fflush(stdout);
	}
	/* Unlike fail_msg(), this puts the text into every one of cmocka's output formats. */
	_assert_true(false, failure, test->file, 0);
}

void peer_run_test(void **state)
{
	const struct peer_test *test = *state;
	const char *failure = NULL;
	sigset_t child_signal, mask;
	bool skipped;
	int culprit;

	peer_team.count = test->count;
	peer_team.peers = map_shared(peer_team.count * sizeof(*peer_team.peers));
	peer_team.pipes = map_shared(peer_team.count * peer_team.count * sizeof(*peer_team.pipes));
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &mask);

	start_peers(test, &mask);
	culprit = supervise(&child_signal);
	reap_all(peer_team.count);
	if (culprit == ALL_WELL)
		culprit = find_late_culprit();

	skipped = culprit >= 0 && peer_team.peers[culprit].ending == END_SKIP;
	if (skipped)
		print_message("%s\n", peer_team.peers[culprit].note);
	else if (culprit != ALL_WELL)
		failure = peer_describe_failure(culprit);
	for (int rank = 0; rank < peer_team.count; rank++) {
		if (culprit == ALL_WELL)
			peer_copy_output(stdout, rank);
		close(peer_team.peers[rank].output);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	munmap(peer_team.pipes, peer_team.count * peer_team.count * sizeof(*peer_team.pipes));
	munmap(peer_team.peers, peer_team.count * sizeof(*peer_team.peers));

	if (skipped)
		skip();
	if (failure)
		fail_with(test, failure);
}
