#include "shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tests/lib/peer.h"

/* Any more, and the file system is not one that was made to be filled. */
#define MOST_BLOCKS 4096
#define MOST_INODES 32

static struct {
	struct shortage plan;
	_Atomic unsigned calls;
	_Atomic bool felt, ended;
	struct tally {
		/* The weakness's index plus one, above the site. */
		_Atomic uint64_t key;
		_Atomic unsigned calls;
	} tallies[RANKS][MAX_PLACES];
} * shared;

static _Atomic int armed_rank = -1;
static struct rlimit usual_limit;
/* The resource whose limit has been lowered, or -1. */
static int limited = -1;

void shortage_plan(const struct shortage *shortage)
{
	if (!shared)
		shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		peer_fail("mmap: %m");
	memset(shared, 0, sizeof(*shared));
	shared->plan = *shortage;
}

const struct shortage *shortage_planned(void)
{
	return &shared->plan;
}

static void tally(const struct weakness *weakness, site_t site)
{
	uint64_t key = (uint64_t)(weakness - weaknesses + 1) << 32 | site;
	/* GCC 12 reads an atomic plainly when it is a subscript. */
	int rank = atomic_load(&armed_rank);

	for (size_t i = 0; i < MAX_PLACES; i++) {
		struct tally *each = &shared->tallies[rank][(site + i) % MAX_PLACES];
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&each->key, &found, key) || found == key) {
			each->calls++;
			return;
		}
	}
	peer_fail("calls come from more than %d places", MAX_PLACES);
}

size_t shortage_places(int rank, struct place places[MAX_PLACES])
{
	size_t count = 0;

	for (size_t i = 0; i < MAX_PLACES; i++) {
		const struct tally *each = &shared->tallies[rank][i];

		if (each->key)
			places[count++] = (struct place){ &weaknesses[(each->key >> 32) - 1],
							  (site_t)each->key, each->calls };
	}
	return count;
}

static bool can_give(const struct weakness *weakness, int error)
{
	for (const int *each = weakness->errors; *each; each++) {
		if (*each == error)
			return true;
	}
	return false;
}

/* A process that lacks memory can still have the kernel destroy what it has just had made. */
static bool spreads_to(const struct shortage *plan, const struct weakness *weakness)
{
	return plan->lasting && can_give(weakness, plan->error) &&
	       (!is_command(weakness) || is_command(plan->place.weakness));
}

int shortage_strikes(enum function function, const long *arguments, site_t site)
{
	const struct shortage *plan = &shared->plan;
	const struct weakness *weakness;

	if (armed_rank < 0 || shared->ended || !(weakness = weakness_of(function, arguments)))
		return 0;
	if (plan->lack == LACKS_NOTHING)
		tally(weakness, site);
	if (plan->lack != LACKS_CALL || plan->rank != armed_rank)
		return 0;
	if (shared->felt)
		return spreads_to(plan, weakness) ? plan->error : 0;
	if (weakness != plan->place.weakness || site != plan->place.site ||
	    shared->calls++ != plan->allowance)
		return 0;
	shared->felt = true;
	return plan->error;
}

void shortage_notice(int error)
{
	if (shared->plan.lack > LACKS_CALL && error == shared->plan.error)
		shared->felt = true;
}

bool shortage_was_felt(void)
{
	return shared->felt;
}

bool shortage_has_begun(void)
{
	return shared->felt || shared->plan.lack > LACKS_CALL;
}

static void lower_limit(int resource, rlim_t to)
{
	getrlimit(resource, &usual_limit);
	if (setrlimit(resource, &(struct rlimit){ to, usual_limit.rlim_max }))
		peer_fail("setrlimit: %m");
	limited = resource;
}

static void leave_descriptors(unsigned count)
{
	int fd = 0;

	while (fcntl(fd, F_GETFD) >= 0 || count--)
		fd++;
	lower_limit(RLIMIT_NOFILE, (rlim_t)fd);
}

/* Beside the fabric's directory, which may not exist yet. */
static void name_ballast(char path[PATH_MAX], unsigned long number)
{
	snprintf(path, PATH_MAX, "%s-ballast-%lu", getenv("VERBENA_FABRIC"), number);
}

static int add_ballast(unsigned long number)
{
	char path[PATH_MAX];
	int fd;

	name_ballast(path, number);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (fd < 0)
		peer_fail("cannot make %s: %m", path);
	return fd;
}

static void leave_room(enum lack lack, unsigned count)
{
	int fd = add_ballast(0);
	struct statvfs room;

	if (fstatvfs(fd, &room) || room.f_bavail > MOST_BLOCKS || room.f_favail > MOST_INODES ||
	    (lack == LACKS_BLOCKS ? room.f_bavail : room.f_favail) <= count)
		peer_fail("the fabric's file system is too large to fill, or too small");
	if (lack == LACKS_BLOCKS &&
	    posix_fallocate(fd, 0, (off_t)((room.f_bavail - count) * room.f_frsize)))
		peer_fail("cannot fill the fabric's file system");
	close(fd);
	for (unsigned long i = 1; lack == LACKS_INODES && i <= room.f_favail - count; i++)
		close(add_ballast(i));
}

void shortage_arm(int rank)
{
	const struct shortage *plan = &shared->plan;

	armed_rank = rank;
	if (rank != plan->rank || shared->ended)
		return;
	if (plan->lack == LACKS_DESCRIPTORS)
		leave_descriptors(plan->allowance);
	else if (plan->lack == LACKS_FILE_SIZE)
		lower_limit(RLIMIT_FSIZE, plan->allowance);
	else if (plan->lack >= LACKS_BLOCKS)
		leave_room(plan->lack, plan->allowance);
}

void shortage_catch_up(void)
{
	if (limited >= 0 && shared->ended) {
		setrlimit(limited, &usual_limit);
		limited = -1;
	}
}

void shortage_end(void)
{
	char path[PATH_MAX];

	/* Two may do this at once, so a file that has gone does not mean that the rest have. */
	for (unsigned long i = 0; shared->plan.lack >= LACKS_BLOCKS && !shared->ended; i++) {
		name_ballast(path, i);
		if (unlink(path) && i >= MOST_INODES)
			break;
	}
	shared->ended = true;
	shortage_catch_up();
}
