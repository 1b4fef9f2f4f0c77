#include "conductor.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/behaviour/support/hosts.h"

/* Beyond the longest wait that is documented, which is a closed rsocket's 30 s. */
#define PATIENCE_MS 40000
/* For the survivor to let go of the last visitor. If it is slower, the bar is that much lower. */
#define SETTLING_MS 100

struct board *board;
pid_t pids[3];
bool victim_struck;

static _Noreturn void give_up(const char *what, const char *detail)
{
	static const char *const names[] = { "survivor", "visitor" };

	printf("FAILED: %s%s\n", what, detail);
	plan_print(stdout, &board->round.plan);
	for (int rank = 0; rank < 2; rank++) {
		const struct side *side = &board->round.sides[rank];

		printf("  the %s was last in %s, at %s\n", names[rank], stage_names[side->stage],
		       side->call ?: "its start");
	}
	exit(1);
}

static void notice(pid_t pid, int status)
{
	const struct plan *plan = &board->round.plan;
	int signal = WIFSTOPPED(status)	   ? WSTOPSIG(status)
		     : WIFSIGNALED(status) ? WTERMSIG(status)
					   : 0;

	if (signal && signal == plan->signal && pid == pids[plan->victim] && board->round.lit)
		victim_struck = true;
	else if (status || pid != pids[VISITOR])
		give_up("a process has ended: ", signal ? strsignal(signal) : "see above");
	if (!WIFSTOPPED(status))
		pids[VISITOR] = 0;
}

void be_patient(uint64_t since, const char *what)
{
	int status;
	pid_t pid = waitpid(-1, &status, WNOHANG | WUNTRACED);

	if (pid > 0)
		notice(pid, status);
	else if (peer_now_ms() - since > PATIENCE_MS)
		give_up("gave up waiting for ", what);
	else
		usleep(peer_now_ms() - since < 50 ? 150 : 2000);
}

void start(int rank, void (*be)(struct board *))
{
	pid_t conductor = getpid();

	fflush(stdout);
	pids[rank] = fork();
	if (pids[rank] < 0)
		give_up("cannot fork", "");
	if (pids[rank])
		return;
	host_enter(rank);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Yama would forbid copies between siblings. */
	prctl(PR_SET_PTRACER, conductor);
	be(board);
}

void start_round(struct plan plan, void (*be)(struct board *))
{
	struct round *round = &board->round;

	*round = (struct round){ .plan = plan, .arenas = { round->arenas[0], round->arenas[1] } };
	victim_struck = false;
	start(VISITOR, be);
}

void give_order(enum order order)
{
	board->order = order;
	board->obeyed = false;
	sem_post(&board->ordered);
}

static struct census survivors_census(void)
{
	give_order(TAKE_CENSUS);
	AWAIT(board->obeyed, "the census");
	return board->census;
}

struct census settled_census(void)
{
	peer_sleep_ms(SETTLING_MS);
	return survivors_census();
}

void expect_no_leak(const struct census *before)
{
	uint64_t since = peer_now_ms();
	struct census now = survivors_census();

	while (census_exceeds(&now, before) && peer_now_ms() - since < PATIENCE_MS) {
		peer_sleep_ms(20);
		now = survivors_census();
	}
	census_print(stdout, &now, before);
	if (census_exceeds(&now, before)) {
		puts("FAILED: the survivor or its fabric holds more than before");
		exit(1);
	}
}

void *map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		peer_fail("mmap: %m");
	return memory;
}
