/*
 * The fabric's `xrc` file holds the state of every target. Who is in a domain and who holds a
 * target are open-file locks on it, so they end with their process, and what a crash leaves in the
 * file means nothing. A process is known by its seat, the number of its socket. The locked bytes:
 *
 *	0                                  while a process founds a domain, with O_EXCL
 *	SEAT_LOCKS + seat                  the process is there, and has put its id in `ids`
 *	HOLD_LOCKS + index                 read locks of a target's holders
 *	DOMAIN_LOCKS + hash * seats + seat the process is in that domain
 */
#include "providers/soft/local/targets.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/descriptor.h"
#include "common/file_size.h"
#include "providers/soft/local/files.h"
#include "providers/soft/local/letters.h"
#include "providers/soft/local/mapped_file.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/target.h"

#define SEAT_LOCKS ((int64_t)LOCAL_SOCKETS)
#define HOLD_LOCKS (SEAT_LOCKS + LOCAL_SOCKETS)
#define DOMAIN_LOCKS (1LL << 62)
#define DOMAIN_HASHES (1ULL << 45)

#define FOUNDING_NAP (2 * VB_MILLISECOND)
#define FOUNDING_PATIENCE (5 * VB_SECOND)

#define TARGETS SOFT_MAX_XRC_TARGETS
#define NUMBERS (LOCAL_TARGETS_END - LOCAL_TARGETS_START)

static_assert(LOCAL_TARGETS_START % TARGETS == 0 && NUMBERS % TARGETS == 0,
	      "numbers take the records in turn");

struct record {
	/* The process that has it locked, or 0. */
	_Atomic uint64_t user;
	/* The only process that has ever locked it, or 0 if there were more. */
	uint64_t sole_user;
	uint32_t number;
	struct soft_target_state state;
} VB_ALIGNED(VB_CACHE_LINE);

struct table {
	/* Where the search for a number starts. */
	_Atomic uint32_t turn;
	_Atomic uint64_t ids[LOCAL_SOCKETS];
	struct record records[TARGETS];
};

static int file = -1;
static struct table *table;
/* The number of each record that this process holds, since no query shows its own locks. */
static uint32_t held[TARGETS];

static int set_lock(int64_t at, short type)
{
	struct flock64 lock = { .l_type = type, .l_start = at, .l_len = 1 };

	while (fcntl64(file, F_OFD_SETLK, &lock)) {
		if (errno != EINTR)
			return errno;
	}
	return 0;
}

/* Some lock of another process in the range. Its type is F_UNLCK if there is none. */
static struct flock64 find_lock(int64_t at, int64_t length)
{
	struct flock64 lock = { .l_type = F_WRLCK, .l_start = at, .l_len = length };

	if (!length || fcntl64(file, F_OFD_GETLK, &lock))
		lock.l_type = F_UNLCK;
	return lock;
}

static int file_failure(int error, const char *call)
{
	errno = error;
	/* These two would be taken for the answer of join(). */
	return vb_fail(error == EAGAIN || error == EEXIST ? EBUSY : error,
		       "%s: cannot use the XRC file in %s: %m", call, local_node.fabric.path);
}

/* Through the file, so that a full disk is an error and not a signal at a later store. */
static int commit(const void *place, size_t size)
{
	return posix_fallocate(file, (const char *)place - (const char *)table, (off_t)size);
}

static int map_table(void)
{
	uint32_t seat = local_node.id % LOCAL_SOCKETS;
	void *mapping;
	char name[16];
	int error;

	if (!vb_file_may_reach(sizeof(*table)))
		return EFBIG;
	snprintf(name, sizeof(name), "xrc-%u", LOCAL_VERSION);
	file = local_mapped_file_open(name);
	if (file < 0 || ftruncate(file, sizeof(*table)))
		return errno;
	mapping = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (mapping == MAP_FAILED)
		return errno;
	table = mapping;
	/* A mapping keeps the open file, and so its locks. */
	madvise(table, sizeof(*table), MADV_DONTFORK);
	madvise(table, sizeof(*table), MADV_DONTDUMP);
	madvise(table, sizeof(*table), MADV_RANDOM);

	error = commit(&table->turn, sizeof(table->turn))
			?: commit(&table->ids[seat], sizeof(table->ids[seat]));
	if (error)
		return error;
	atomic_store(&table->ids[seat], local_node.id);
	/* A read lock, since the seat's last process may still be closing its files. */
	return set_lock(SEAT_LOCKS + seat, F_RDLCK);
}

/* A poll can get here, and holds the lock without having held off cancellation. */
static VB_COLD int open_table(void)
{
	int cancel_state, error;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	error = map_table();
	if (error)
		local_targets_forget(false);
	pthread_setcancelstate(cancel_state, NULL);
	return error;
}

static bool has_table(void)
{
	if (vb_unlikely(!table))
		open_table();
	return table;
}

void local_targets_forget(bool forked)
{
	if (table && !forked)
		munmap(table, sizeof(*table));
	if (table)
		memset(held, 0, sizeof(held));
	table = NULL;
	vb_fd_close(&file);
}

static int64_t domain_locks(uint64_t domain)
{
	return DOMAIN_LOCKS + (int64_t)(domain % DOMAIN_HASHES * LOCAL_SOCKETS);
}

static int64_t own_domain_lock(uint64_t domain)
{
	return domain_locks(domain) + (int64_t)(local_node.id % LOCAL_SOCKETS);
}

static int take_seat_in(uint64_t domain, const char *call)
{
	int error = set_lock(own_domain_lock(domain), F_RDLCK);

	return error ? file_failure(error, call) : 0;
}

static bool domain_exists(uint64_t domain)
{
	return find_lock(domain_locks(domain), LOCAL_SOCKETS).l_type != F_UNLCK;
}

/* Naps are counted, not time, so that a stop of this process itself uses up no patience. */
static int take_turn_to_found(const char *call)
{
	for (unsigned naps = 0; naps < FOUNDING_PATIENCE / FOUNDING_NAP; naps++) {
		const struct timespec until = vb_timespec(vb_now() + FOUNDING_NAP);
		int error = set_lock(0, F_WRLCK);

		if (error != EAGAIN && error != EACCES)
			return error ? file_failure(error, call) : 0;
		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
			continue;
	}
	return vb_fail(EBUSY,
		       "%s: another process of the fabric %s has been in this call with O_EXCL for "
		       "%u s, and may be stopped",
		       call, local_node.fabric.path, (unsigned)(FOUNDING_PATIENCE / VB_SECOND));
}

/* Of those that try at once, one may succeed. */
static int found_domain(uint64_t domain, const char *call)
{
	int error = take_turn_to_found(call);

	if (error)
		return error;
	error = domain_exists(domain) ? EEXIST : take_seat_in(domain, call);
	set_lock(0, F_UNLCK);
	return error;
}

static int join(uint64_t domain, int oflags, const char *call)
{
	int error = local_node_join(call);

	if (error)
		return error;
	error = table ? 0 : open_table();
	if (error)
		return file_failure(error, call);
	if ((oflags & (O_CREAT | O_EXCL)) == O_CREAT)
		return take_seat_in(domain, call);
	if (domain_exists(domain))
		return (oflags & O_EXCL) ? EEXIST : take_seat_in(domain, call);
	return (oflags & O_CREAT) ? found_domain(domain, call) : EAGAIN;
}

static void leave(uint64_t domain)
{
	set_lock(own_domain_lock(domain), F_UNLCK);
}

/* Tells each other process that has a lock in the range. A query finds any one, not the first. */
static void tell(int64_t start, int64_t end, uint32_t number)
{
	for (;;) {
		struct flock64 found = find_lock(start, end - start);
		int64_t at = vb_max((int64_t)found.l_start, start);
		struct local_peer *peer;

		if (found.l_type == F_UNLCK)
			return;
		peer = local_peer_get(atomic_load(&table->ids[at % LOCAL_SOCKETS]), true);
		if (!peer || local_letters_send(peer, LOCAL_TARGET_NEWS, number, NULL, 0))
			vb_log(VB_LOG_WARN, "soft0: a process will hear late of XRC QP 0x%x: %m",
			       number);
		/* The shorter side by recursion, which is therefore shallow. */
		if (at - start < end - at) {
			tell(start, at, number);
			start = at + 1;
		} else {
			tell(at + 1, end, number);
			end = at;
		}
	}
}

static VB_COLD void tell_domain(uint64_t domain, uint32_t number)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	tell(domain_locks(domain), domain_locks(domain) + LOCAL_SOCKETS, number);
	pthread_setcancelstate(cancel_state, NULL);
}

bool local_targets_know(uint64_t id)
{
	return has_table() &&
	       find_lock(SEAT_LOCKS + (int64_t)(id % LOCAL_SOCKETS), 1).l_type != F_UNLCK &&
	       atomic_load(&table->ids[id % LOCAL_SOCKETS]) == id;
}

/* Its user needs it for one piece of one request. One that has died passes it on. */
static VB_COLD void await_record(struct record *record)
{
	const struct timespec nap = { .tv_nsec = 200 * VB_MICROSECOND };
	uint64_t since = vb_now();
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	for (uint32_t tries = 1;; tries++) {
		uint64_t user = atomic_load(&record->user);
		bool tired = tries % 256 == 0;

		if ((!user || (tired && !local_targets_know(user))) &&
		    atomic_compare_exchange_strong(&record->user, &user, local_node.id))
			break;
		if (!tired)
			vb_cpu_relax();
		else if (vb_now() - since < VB_MILLISECOND)
			sched_yield();
		else
			nanosleep(&nap, NULL);
	}
	pthread_setcancelstate(cancel_state, NULL);
}

static void take_record(struct record *record)
{
	uint64_t nobody = 0;

	if (vb_unlikely(!atomic_compare_exchange_strong(&record->user, &nobody, local_node.id)))
		await_record(record);
}

static void drop_record(struct record *record)
{
	/* Pairs with the exchange that takes it. */
	atomic_store_explicit(&record->user, 0, memory_order_release);
}

/* A write lock is that of a process which is still filling the record. */
static bool others_hold(uint32_t number)
{
	return find_lock(HOLD_LOCKS + number % TARGETS, 1).l_type == F_RDLCK;
}

static struct soft_target_state *lock(uint32_t number)
{
	struct record *record;

	if (vb_unlikely(!local_is_target_number(number) || !has_table()))
		return NULL;
	if (held[number % TARGETS] != number && !others_hold(number))
		return NULL;
	record = &table->records[number % TARGETS];
	take_record(record);
	if (vb_unlikely(record->number != number)) {
		drop_record(record);
		return NULL;
	}
	if (record->sole_user != local_node.id)
		record->sole_user = 0;
	return &record->state;
}

static void unlock(uint32_t number, bool news)
{
	struct record *record = &table->records[number % TARGETS];
	uint64_t domain = record->state.domain;

	news = news && !record->sole_user;
	drop_record(record);
	if (vb_unlikely(news))
		tell_domain(domain, number);
}

static int hold(uint32_t number, const char *call)
{
	int error = set_lock(HOLD_LOCKS + number % TARGETS, F_RDLCK);

	if (error)
		return file_failure(error, call);
	held[number % TARGETS] = number;
	return 0;
}

static bool let_go(uint32_t number)
{
	set_lock(HOLD_LOCKS + number % TARGETS, F_UNLCK);
	held[number % TARGETS] = 0;
	if (others_hold(number))
		return false;
	table->records[number % TARGETS].number = 0;
	return true;
}

/* With the write lock on the record's byte, which becomes a read lock or none. */
static int fill(uint64_t domain, uint32_t number, const char *call)
{
	struct record *record = &table->records[number % TARGETS];
	int error = commit(record, sizeof(*record));

	if (error) {
		error = file_failure(error, call);
	} else {
		take_record(record);
		record->sole_user = local_node.id;
		record->number = number;
		record->state = (struct soft_target_state){ .domain = domain };
		error = hold(number, call);
		drop_record(record);
	}
	if (error)
		set_lock(HOLD_LOCKS + number % TARGETS, F_UNLCK);
	return error;
}

static int create(uint64_t domain, uint32_t *number, const char *call)
{
	for (uint32_t tries = 0; tries < TARGETS; tries++) {
		int error;

		*number = LOCAL_TARGETS_START + atomic_fetch_add(&table->turn, 1) % NUMBERS;
		if (held[*number % TARGETS])
			continue;
		error = set_lock(HOLD_LOCKS + *number % TARGETS, F_WRLCK);
		if (!error)
			return fill(domain, *number, call);
		if (error != EAGAIN && error != EACCES)
			return file_failure(error, call);
	}
	return vb_fail(ENOMEM, "%s: the fabric %s already has %u XRC_RECV QPs, the most it can",
		       call, local_node.fabric.path, TARGETS);
}

const struct soft_xrc_ops local_xrc_ops = {
	.join = join,
	.leave = leave,
	.add_srq = local_numbers_assign_srq,
	.remove_srq = local_numbers_release_srq,
	.create = create,
	.lock = lock,
	.unlock = unlock,
	.hold = hold,
	.let_go = let_go,
};
