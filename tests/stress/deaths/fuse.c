#include "fuse.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "arena.h"
#include "request.h"

/* A copy, since the device's threads may look at it while the round ends. */
static struct party watched;
static _Atomic bool watching;
static _Atomic unsigned steps;
static timer_t timer;
static bool has_timer;
static cpu_set_t processors;

static void light(const struct party *party)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = party->plan->signal };
	const struct itimerspec delay = { .it_value.tv_nsec = party->plan->delay_ns + 1 };

	if (atomic_exchange(&party->round->lit, true))
		return;
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &delay, NULL))
		party_fail(party, "cannot set a timer: %m");
	has_timer = true;
}

void fuse_enter(const struct party *party)
{
	if (party->me->stage > party->plan->stage)
		light(party);
}

void fuse_step(const struct party *party)
{
	const struct plan *plan = party->plan;

	if (!plan->aim && party->me->stage == plan->stage && steps++ == plan->step)
		light(party);
}

/* Keeps this thread to the first or the second of its processors. */
static void keep_apart(const struct party *party)
{
	int skip = party->rank;
	cpu_set_t one;

	CPU_ZERO(&one);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &processors) && !skip--)
			CPU_SET(cpu, &one);
	}
	sched_setaffinity(0, sizeof(one), &one);
}

void fuse_lay(const struct party *party)
{
	steps = 0;
	watched = *party;
	watching = run.link == LOCAL;
	sched_getaffinity(0, sizeof(processors), &processors);
	if (party->plan->aim == PEERS_HALF)
		keep_apart(party);
}

void fuse_clear(const struct party *party)
{
	while (has_timer && !party->round->resumed)
		usleep(100);
	if (has_timer)
		timer_delete(timer);
	has_timer = false;
	watching = false;
	sched_setaffinity(0, sizeof(processors), &processors);
}

/* One end of every copy is in the outbox of the request that it is for. */
static enum copy classify(const struct iovec *here, const struct iovec *there)
{
	int mine = arena_opcode_at(watched.plan, watched.me, here->iov_base);
	int theirs = arena_opcode_at(watched.plan, watched.other, there->iov_base);

	if (theirs >= 0)
		return is_send(theirs) ? PULLED_SEND : PEERS_HALF;
	if (mine >= 0)
		return is_send(mine) ? PEERS_HALF : OWN_COPY;
	return NO_COPY;
}

static bool is_for_xrc(const struct iovec *here)
{
	return watched.plan->service == XRC &&
	       (uintptr_t)here->iov_base - watched.me->arena < arena_bytes(watched.plan);
}

/* However busy the machine is, the victim gets the chance to take what it has been offered. */
static void let_victim_poll(void)
{
	uint64_t beats = watched.other->beats;

	for (int i = 0; i < 5000 && watched.other->beats < beats + 4 && !watched.round->lit; i++)
		usleep(100);
}

/* True if the signal is due at this copy. */
static bool begin_copy(enum copy copy)
{
	const struct plan *plan = watched.plan;

	watched.me->copying = copy;
	if (!plan->aim || watched.round->lit)
		return false;
	if (watched.rank == plan->victim)
		return copy == plan->aim && steps++ >= plan->step;
	if (plan->aim == PEERS_HALF && copy != PEERS_HALF)
		let_victim_poll();
	return false;
}

static void strike(void)
{
	watched.round->lit = true;
	raise(watched.plan->signal);
}

/* The local link makes its copies through this function. */
__attribute__((no_sanitize("address"))) long syscall(long number, ...)
{
	static long (*_Atomic next)(long, ...);
	enum copy copy = NO_COPY;
	va_list arguments;
	void *words[6];
	long result;
	bool due;

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, void *);
	va_end(arguments);
	if (!next)
		next = dlsym(RTLD_NEXT, "syscall");

	if ((number == SYS_process_vm_readv || number == SYS_process_vm_writev) && watching)
		copy = classify(words[1], words[3]);
	if ((number == SYS_preadv || number == SYS_pwritev) && watching && is_for_xrc(words[1]))
		copy = XRC_COPY;
	due = copy && begin_copy(copy);
	if (due && !watched.plan->after_copy)
		strike();
	result = next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
	if (due && watched.plan->after_copy)
		strike();
	if (copy)
		watched.me->copying = NO_COPY;
	return result;
}
