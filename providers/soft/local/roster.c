/*
 * A process is in a group while it holds a lock on the fabric's `groups` file, so it leaves when it
 * dies or calls exec. The lock is on one byte, far beyond the file's end: that of the process's
 * seat, in the cell that the group's name hashes to. Groups that share a cell cost only messages
 * that the receiver ignores.
 *
 * The file starts with a page of versions, which everyone maps. Whoever changes a cell then raises
 * its version, so a sender knows with one load whether what it last read still holds. After that
 * page comes the id of each seat's process.
 */
#include "providers/soft/local/roster.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/file_size.h"
#include "providers/soft/groups.h"
#include "providers/soft/local/files.h"
#include "providers/soft/local/mapped_file.h"

#define SEATS LOCAL_SOCKETS
#define CELLS (1ULL << 46)
#define VERSIONS 1024U
#define VERSIONS_BYTES (VERSIONS * sizeof(uint32_t))
#define ID_AT(seat) ((off_t)(VERSIONS_BYTES + (seat) * sizeof(uint64_t)))
/* Beyond this many rosters, those that are only for sending are dropped. */
#define MOST_KEPT (2 * SOFT_MAX_GROUPS)

static struct {
	int fd;
	_Atomic uint32_t *versions;
	/* A chain for each version. */
	struct local_roster **chains;
	uint32_t count;
} rosters = { .fd = -1 };

static bool map_versions(void)
{
	void *page;

	if (!vb_file_may_reach(VERSIONS_BYTES))
		return false;
	/* A hole that could not be filled later would raise SIGBUS. */
	errno = posix_fallocate(rosters.fd, 0, VERSIONS_BYTES);
	if (errno)
		return false;
	page = mmap(NULL, VERSIONS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, rosters.fd, 0);
	if (page == MAP_FAILED)
		return false;
	/* A mapping keeps the locks alive, as a descriptor does. */
	madvise(page, VERSIONS_BYTES, MADV_DONTFORK);
	rosters.versions = page;
	return true;
}

static bool open_file(void)
{
	if (rosters.versions)
		return true;
	rosters.chains = rosters.chains ?: calloc(VERSIONS, sizeof(void *));
	if (!rosters.chains)
		return false;
	rosters.fd = local_mapped_file_open("groups");
	if (rosters.fd >= 0 && map_versions())
		return true;
	vb_fd_close(&rosters.fd);
	return false;
}

static void drop_rosters(bool joined_too)
{
	for (uint32_t i = 0; rosters.count && i < VERSIONS; i++) {
		struct local_roster **link = &rosters.chains[i];

		while (*link) {
			struct local_roster *roster = *link;

			if (roster->joins && !joined_too) {
				link = &roster->next;
				continue;
			}
			*link = roster->next;
			free(roster->members);
			free(roster);
			rosters.count--;
		}
	}
}

static uint64_t cell_of(const struct soft_group_name *name)
{
	return soft_group_hash(name) % CELLS;
}

static struct local_roster *find(uint64_t cell)
{
	struct local_roster *roster = rosters.versions ? rosters.chains[cell % VERSIONS] : NULL;

	while (roster && roster->cell != cell)
		roster = roster->next;
	return roster;
}

static struct local_roster *find_or_create(uint64_t cell)
{
	struct local_roster *roster = find(cell);

	if (roster || !open_file())
		return roster;
	if (rosters.count >= MOST_KEPT)
		drop_rosters(false);
	roster = calloc(1, sizeof(*roster));
	if (!roster)
		return NULL;
	roster->cell = cell;
	roster->next = rosters.chains[cell % VERSIONS];
	rosters.chains[cell % VERSIONS] = roster;
	rosters.count++;
	return roster;
}

static uint32_t own_seat(void)
{
	return local_node.id % SEATS;
}

static struct flock64 lock_of(uint64_t cell, uint32_t seat, uint32_t seats, short type)
{
	return (struct flock64){ .l_type = type,
				 .l_start = (off64_t)(cell * SEATS + seat),
				 .l_len = seats };
}

/* A read lock, since the seat's last holder may not have closed this file yet. */
static bool set_member(uint64_t cell, bool member)
{
	struct flock64 lock = lock_of(cell, own_seat(), 1, member ? F_RDLCK : F_UNLCK);

	if (fcntl64(rosters.fd, F_OFD_SETLK, &lock))
		return false;
	/* Pairs with the load in version_of(): whoever sees this finds the lock. */
	atomic_fetch_add(&rosters.versions[cell % VERSIONS], 1);
	return true;
}

static uint32_t version_of(uint64_t cell)
{
	return atomic_load(&rosters.versions[cell % VERSIONS]);
}

static bool write_own_id(void)
{
	return vb_file_put(rosters.fd, &local_node.id, sizeof(local_node.id), ID_AT(own_seat()));
}

int local_roster_join(struct soft_engine *engine VB_UNUSED, const struct soft_group_name *name,
		      const char *call)
{
	struct local_roster *roster = find_or_create(cell_of(name));

	if (!roster || !write_own_id() || !set_member(roster->cell, true))
		return vb_fail(errno, "%s: cannot use %s/groups: %m", call, local_node.fabric.path);
	roster->joins++;
	return 0;
}

void local_roster_leave(struct soft_engine *engine VB_UNUSED, const struct soft_group_name *name)
{
	struct local_roster *roster = find(cell_of(name));

	/* Should unlocking fail, messages keep coming and are ignored. */
	if (roster && !--roster->joins)
		set_member(roster->cell, false);
}

static bool insert(struct local_roster *roster, uint32_t at, uint32_t seat)
{
	if (roster->count == roster->capacity) {
		uint32_t capacity = vb_max(2 * roster->capacity, 4U);
		void *larger = reallocarray(roster->members, capacity, sizeof(*roster->members));

		if (!larger)
			return false;
		roster->members = larger;
		roster->capacity = capacity;
	}
	memmove(&roster->members[at + 1], &roster->members[at],
		(roster->count++ - at) * sizeof(*roster->members));
	roster->members[at] = (struct local_member){ .seat = seat };
	return true;
}

/* A query shows any one lock of another process, so each gap is asked about until it is empty. */
static bool read_seats(struct local_roster *roster)
{
	roster->count = 0;
	if (roster->joins && !insert(roster, 0, own_seat()))
		return false;
	for (uint32_t at = 0; at <= roster->count;) {
		uint32_t from = at ? roster->members[at - 1].seat + 1 : 0;
		uint32_t to = at < roster->count ? roster->members[at].seat : SEATS;
		struct flock64 lock = lock_of(roster->cell, from, to - from, F_WRLCK);
		off64_t start = lock.l_start;

		if (from < to && fcntl64(rosters.fd, F_OFD_GETLK, &lock))
			return false;
		if (from == to || lock.l_type == F_UNLCK)
			at++;
		else if (!insert(roster, at,
				 from + (uint32_t)(vb_max(lock.l_start, start) - start)))
			return false;
	}
	return true;
}

/* If the seat has changed hands meanwhile, its new holder ignores what it gets. */
static struct local_peer *peer_at(uint32_t seat)
{
	uint64_t id = local_node.id;

	if (seat != own_seat() && (pread(rosters.fd, &id, sizeof(id), ID_AT(seat)) != sizeof(id) ||
				   id < SEATS || id % SEATS != seat)) {
		errno = EBADMSG;
		return NULL;
	}
	return local_peer_get(id, true);
}

static VB_NOINLINE struct local_roster *refresh(uint64_t cell)
{
	struct local_roster *roster = find_or_create(cell);

	if (!roster)
		return NULL;
	roster->version = version_of(cell);
	roster->fresh = read_seats(roster);
	if (!roster->fresh)
		return NULL;
	for (uint32_t i = 0; i < roster->count; i++) {
		struct local_member *member = &roster->members[i];

		member->peer = peer_at(member->seat);
		member->error = errno;
		roster->fresh &= member->peer != NULL;
	}
	return roster;
}

struct local_roster *local_roster_of(const struct soft_group_name *name)
{
	uint64_t cell = cell_of(name);
	struct local_roster *roster = find(cell);
	int cancel_state;

	if (vb_likely(roster && roster->fresh && roster->version == version_of(cell)))
		return roster;
	/* A post gets here, and holds the lock without having held off cancellation. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	roster = refresh(cell);
	pthread_setcancelstate(cancel_state, NULL);
	return roster;
}

void local_rosters_lose_peer(const struct local_peer *peer)
{
	for (uint32_t i = 0; rosters.count && i < VERSIONS; i++) {
		for (struct local_roster *roster = rosters.chains[i]; roster;
		     roster = roster->next) {
			for (uint32_t at = 0; at < roster->count; at++)
				roster->fresh &= roster->members[at].peer != peer;
		}
	}
}

void local_rosters_forget(bool forked)
{
	drop_rosters(true);
	free(rosters.chains);
	rosters.chains = NULL;
	if (rosters.versions && !forked)
		munmap((void *)rosters.versions, VERSIONS_BYTES);
	rosters.versions = NULL;
	/* No unlocking: a forked child shares its parent's locks. */
	vb_fd_close(&rosters.fd);
}
