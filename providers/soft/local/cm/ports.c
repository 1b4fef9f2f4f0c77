/*
 * Ports are byte locks on a file in the fabric directory. The kernel settles conflicts between
 * processes in one step, and drops a process's locks when it dies or calls exec, so nothing waits
 * and nothing goes stale. They are open-file-description locks, because the POSIX kind would go
 * when the program closed any descriptor of the file. Most lie far beyond its end:
 *
 *	bit 62     61-60   59-44   43       42-16          15-0
 *	    sign   space   port    IPv6?    host's hash    seat
 *
 * A claim (sign 0) locks one host's cell, or for a wildcard all the cells of its family or port.
 * A shared claim is a read lock. A listener also puts up a sign (1): it locks the byte of its
 * process's seat in the host's cell, or in cell 0 for a wildcard. A query of the cell then gives
 * the seat, and the file's content gives each seat's process. A seat is held by locking its byte
 * in the space of port 0, which nobody claims. Traces lie there too, a cell for each port.
 *
 * AF_IB addresses lie among those of IPv6.
 *
 * A process's own locks never conflict, so its claims are also kept in an index.
 */
#include "providers/soft/local/cm/ports.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/file_size.h"
#include "common/random.h"
#include "providers/soft/local/cm/host.h"
#include "providers/soft/local/mail.h"

#define SIGN (1ULL << 62)
#define SPACE_SHIFT 60
#define PORT_BYTES (1ULL << 44)
#define FAMILY_BYTES (1ULL << 43)
#define CELL_BYTES ((uint64_t)CM_SEATS)
#define CELLS (FAMILY_BYTES / CELL_BYTES)
#define TRACES FAMILY_BYTES

/* Linux's default range. The stride shares no factor with the count, so it visits every port. */
#define EPHEMERAL_FIRST 32768
#define EPHEMERAL_COUNT 28232
#define EPHEMERAL_STRIDE 7919

static int open_file(struct cm_ports *ports, struct vb_cm_text *why)
{
	if (ports->fd >= 0)
		return 0;
	ports->fd = vb_fd_keep(openat(local_mail_directory(), ports->file,
				      O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
	if (ports->fd < 0)
		return vb_cm_fail(why, errno, "cannot open `%s` in the fabric directory: %m",
				  ports->file);
	ports->next_ephemeral = vb_random() % EPHEMERAL_COUNT;
	return 0;
}

void cm_ports_close(struct cm_ports *ports)
{
	/* No unlocking: a forked child shares its parent's locks. */
	vb_fd_close(&ports->fd);
	ports->seated = false;
}

static struct flock64 lock_of(struct cm_span span, short type)
{
	return (struct flock64){ .l_type = type,
				 .l_whence = SEEK_SET,
				 .l_start = span.start,
				 .l_len = span.end - span.start };
}

/* EADDRINUSE if another process is in the way. */
static int set_lock(struct cm_ports *ports, struct cm_span span, short type)
{
	struct flock64 lock = lock_of(span, type);

	if (!fcntl64(ports->fd, F_OFD_SETLK, &lock))
		return 0;
	return errno == EAGAIN || errno == EACCES ? EADDRINUSE : errno;
}

static int lock_failure(struct cm_ports *ports, int error, struct vb_cm_text *why)
{
	return vb_cm_fail(why, error, "cannot lock `%s` in the fabric directory: %s", ports->file,
			  strerror(error));
}

static struct cm_span span_at(uint64_t start, uint64_t length)
{
	return (struct cm_span){ start, start + length };
}

static bool span_has(struct cm_span span, uint64_t byte)
{
	return span.start <= byte && byte < span.end;
}

static uint64_t port_start(uint8_t space, const union vb_cm_address *address)
{
	return (uint64_t)space << SPACE_SHIFT | vb_cm_port(address) * PORT_BYTES;
}

static uint64_t family_start(uint8_t space, const union vb_cm_address *address)
{
	return port_start(space, address) + (vb_cm_is_ipv4(address) ? 0 : FAMILY_BYTES);
}

static uint64_t cell_start(uint8_t space, const union vb_cm_address *address)
{
	struct in6_addr host = cm_host_key(address);
	uint64_t cell = 0;
	struct cm_key key;

	memcpy(&key, &host, sizeof(key));
	if (!vb_cm_is_wildcard(address))
		cell = 1 + cm_hash(key) % (CELLS - 1);
	return family_start(space, address) + cell * CELL_BYTES;
}

static bool is_dual_stack(const union vb_cm_address *address, struct cm_claim_terms terms)
{
	return vb_cm_is_wildcard(address) && !vb_cm_is_ipv4(address) && !terms.ipv6_only;
}

static struct cm_span span_of(const struct cm_claim *claim, struct cm_claim_terms terms)
{
	if (terms.whole_port || is_dual_stack(&claim->address, terms))
		return span_at(port_start(claim->space, &claim->address), PORT_BYTES);
	if (vb_cm_is_wildcard(&claim->address))
		return span_at(family_start(claim->space, &claim->address), FAMILY_BYTES);
	return span_at(cell_start(claim->space, &claim->address), CELL_BYTES);
}

static struct cm_key port_key(uint8_t space, const union vb_cm_address *address)
{
	return (struct cm_key){ space, vb_cm_port(address) };
}

static struct cm_claim *claim_of(struct cm_entry *entry)
{
	return entry ? vb_container_of(entry, struct cm_claim, entry) : NULL;
}

static struct cm_claim *first_on_port(struct cm_ports *ports, uint8_t space,
				      const union vb_cm_address *address)
{
	return claim_of(cm_index_find(&ports->claims, port_key(space, address)));
}

static struct cm_claim *next_on_port(const struct cm_claim *claim)
{
	return claim_of(cm_index_next(&claim->entry));
}

static bool own_claim_conflicts(const struct cm_claim *claim, struct cm_span span, bool shared)
{
	for (struct cm_claim *other = first_on_port(claim->ports, claim->space, &claim->address);
	     other; other = next_on_port(other)) {
		if (other != claim && other->span.start < span.end &&
		    span.start < other->span.end && !(shared && other->terms.shared))
			return true;
	}
	return false;
}

/* Unlocks the parts of `span` that no claim on the port covers now. */
static void unlock_unclaimed(const struct cm_claim *claim, struct cm_span span)
{
	while (span.start < span.end) {
		struct cm_claim *other = first_on_port(claim->ports, claim->space, &claim->address);
		struct cm_span gap = span;

		for (; other && !span_has(other->span, span.start); other = next_on_port(other)) {
			if (span_has(gap, other->span.start))
				gap.end = other->span.start;
		}
		if (!other)
			set_lock(claim->ports, gap, F_UNLCK);
		span.start = other ? other->span.end : gap.end;
	}
}

static int lock_claim(struct cm_claim *claim, struct cm_claim_terms terms)
{
	struct cm_span span = span_of(claim, terms);
	int error;

	if (own_claim_conflicts(claim, span, terms.shared))
		return EADDRINUSE;
	error = set_lock(claim->ports, span, terms.shared ? F_RDLCK : F_WRLCK);
	if (error)
		return error;
	claim->span = span;
	claim->terms = terms;
	return 0;
}

static int claim_failure(const struct cm_claim *claim, int error, struct vb_cm_text *why)
{
	if (error != EADDRINUSE)
		return lock_failure(claim->ports, error, why);
	return vb_cm_fail(why, error, "another id in the fabric holds %s, or a wildcard over it",
			  vb_cm_name(&claim->address).text);
}

/*
 * The kernel searches a file's locks one by one, but merges a process's adjacent ones. So each
 * process takes consecutive ports, and moves far away when it meets another's.
 */
static int lock_ephemeral(struct cm_claim *claim, struct cm_claim_terms terms,
			  struct vb_cm_text *why)
{
	struct cm_claim_terms alone = terms;
	int error = EADDRINUSE;

	alone.shared = false;
	for (unsigned tried = 0; error == EADDRINUSE && tried < EPHEMERAL_COUNT; tried++) {
		vb_cm_set_port(&claim->address, EPHEMERAL_FIRST + claim->ports->next_ephemeral);
		error = lock_claim(claim, alone);
		claim->ports->next_ephemeral += error ? EPHEMERAL_STRIDE : 1;
		claim->ports->next_ephemeral %= EPHEMERAL_COUNT;
	}
	if (error == EADDRINUSE)
		return vb_cm_fail(why, EADDRNOTAVAIL,
				  "all the fabric's ports from %d to %d are taken", EPHEMERAL_FIRST,
				  EPHEMERAL_FIRST + EPHEMERAL_COUNT - 1);
	if (!error && terms.shared) {
		error = lock_claim(claim, terms);
		if (error)
			unlock_unclaimed(claim, claim->span);
	}
	return error ? lock_failure(claim->ports, error, why) : 0;
}

int cm_claim_take(struct cm_ports *ports, struct cm_claim *claim, uint8_t space,
		  const union vb_cm_address *address, struct cm_claim_terms terms,
		  struct vb_cm_text *why)
{
	int error = open_file(ports, why);

	if (error)
		return error;
	*claim = (struct cm_claim){ .ports = ports, .space = space, .address = *address };
	if (vb_cm_port(address)) {
		error = lock_claim(claim, terms);
		if (error)
			return claim_failure(claim, error, why);
	} else {
		error = lock_ephemeral(claim, terms, why);
		if (error)
			return error;
	}
	cm_index_add(&ports->claims, &claim->entry, port_key(space, &claim->address));
	return 0;
}

int cm_claim_change(struct cm_claim *claim, struct cm_claim_terms terms, struct vb_cm_text *why)
{
	struct cm_span old = claim->span;
	int error = lock_claim(claim, terms);

	if (error)
		return claim_failure(claim, error, why);
	unlock_unclaimed(claim, old);
	return 0;
}

static int take_seat(struct cm_ports *ports, struct vb_cm_text *why)
{
	uint64_t self = local_mail_self();
	int error = EADDRINUSE;

	if (ports->seated)
		return 0;
	for (uint64_t tried = 0; error == EADDRINUSE && tried < ports->seats; tried++) {
		ports->seat = (vb_mix(self) + tried) % ports->seats;
		error = set_lock(ports, span_at(ports->seat, 1), F_WRLCK);
	}
	if (error == EADDRINUSE)
		return vb_cm_fail(why, EUSERS, "%u processes already listen in the fabric",
				  ports->seats);
	if (error)
		return lock_failure(ports, error, why);
	if (!vb_file_put(ports->fd, &self, sizeof(self), ports->seat * sizeof(self)))
		return vb_cm_fail(why, errno, "cannot write `%s` in the fabric directory: %m",
				  ports->file);
	ports->seated = true;
	return 0;
}

static int set_signs(const struct cm_claim *claim, short type)
{
	uint64_t cell = cell_start(claim->space, &claim->address);
	uint64_t ipv4_wildcard = port_start(claim->space, &claim->address);
	int error = set_lock(claim->ports, span_at(SIGN + cell + claim->ports->seat, 1), type);

	if (!error && is_dual_stack(&claim->address, claim->terms))
		error = set_lock(claim->ports,
				 span_at(SIGN + ipv4_wildcard + claim->ports->seat, 1), type);
	return error;
}

int cm_claim_listen(struct cm_claim *claim, struct vb_cm_text *why)
{
	struct cm_claim_terms alone = claim->terms;
	int error = take_seat(claim->ports, why);

	alone.shared = false;
	if (!error)
		error = cm_claim_change(claim, alone, why);
	if (error)
		return error;
	error = set_signs(claim, F_WRLCK);
	if (error) {
		set_signs(claim, F_UNLCK);
		return lock_failure(claim->ports, error, why);
	}
	claim->listening = true;
	return 0;
}

void cm_claim_release(struct cm_claim *claim)
{
	if (!cm_claim_held(claim))
		return;
	cm_index_remove(&claim->ports->claims, &claim->entry);
	if (claim->ports->fd < 0)
		return;
	if (claim->listening)
		set_signs(claim, F_UNLCK);
	unlock_unclaimed(claim, claim->span);
}

struct cm_claim *cm_ports_own_listener(struct cm_ports *ports, uint8_t space,
				       const union vb_cm_address *address)
{
	uint64_t cell = cell_start(space, address);

	for (struct cm_claim *claim = first_on_port(ports, space, address); claim;
	     claim = next_on_port(claim)) {
		if (claim->listening && span_has(claim->span, cell) &&
		    (vb_cm_is_wildcard(&claim->address) || cm_host_equal(&claim->address, address)))
			return claim;
	}
	return NULL;
}

/* If the seat changes hands meanwhile, the listener is gone, and its successor says so. */
static int read_sign(struct cm_ports *ports, uint64_t cell, uint64_t *node, struct vb_cm_text *why)
{
	struct flock64 lock = lock_of(span_at(cell, CELL_BYTES), F_RDLCK);
	ssize_t length;

	if (fcntl64(ports->fd, F_OFD_GETLK, &lock))
		return lock_failure(ports, errno, why);
	if (lock.l_type == F_UNLCK)
		return 0;
	length = pread(ports->fd, node, sizeof(*node), lock.l_start % CELL_BYTES * sizeof(*node));
	if (length < 0)
		return vb_cm_fail(why, errno, "cannot read `%s` in the fabric directory: %m",
				  ports->file);
	if (length != sizeof(*node) || !*node)
		return vb_cm_fail(why, EIO, "`%s` in the fabric directory has been overwritten",
				  ports->file);
	return 0;
}

int cm_ports_find_listener(struct cm_ports *ports, uint8_t space,
			   const union vb_cm_address *address, uint64_t *node,
			   struct vb_cm_text *why)
{
	int error = open_file(ports, why);

	*node = cm_ports_own_listener(ports, space, address) ? local_mail_self() : 0;
	if (!error && !*node)
		error = read_sign(ports, SIGN + cell_start(space, address), node, why);
	if (!error && !*node)
		error = read_sign(ports, SIGN + family_start(space, address), node, why);
	return error;
}

bool cm_ports_claimed(struct cm_ports *ports, uint8_t space, const union vb_cm_address *address)
{
	const struct cm_claim probe = { .ports = ports, .space = space, .address = *address };
	struct cm_span cell = span_at(cell_start(space, address), CELL_BYTES);
	struct flock64 lock = lock_of(cell, F_WRLCK);

	return own_claim_conflicts(&probe, cell, false) ||
	       (!fcntl64(ports->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK);
}

static uint64_t trace_start(uint8_t space, uint16_t port)
{
	return TRACES + ((uint64_t)space << 16 | port) * CELL_BYTES;
}

void cm_claim_leave_trace(const struct cm_claim *claim)
{
	uint64_t cell = trace_start(claim->space, vb_cm_port(&claim->address));

	set_lock(claim->ports, span_at(cell + claim->ports->seat, 1), F_WRLCK);
}

void cm_ports_wipe_traces(struct cm_ports *ports)
{
	set_lock(ports, (struct cm_span){ TRACES, trace_start(CM_PORT_SPACES, 0) }, F_UNLCK);
}

uint64_t cm_ports_find_trace(struct cm_ports *ports, uint8_t space, uint16_t port)
{
	struct vb_cm_text why;
	uint64_t node = 0;

	return read_sign(ports, trace_start(space, port), &node, &why) ? 0 : node;
}
