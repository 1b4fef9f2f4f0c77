#include "providers/soft/capture/frames.h"

#include <net/ethernet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/capture_file.h"
#include "common/clock.h"
#include "common/descriptor.h"
#include "common/escape.h"
#include "common/words.h"

/* For the file's lock. Once it has run out, nobody waits again until the lock has been had. */
#define PATIENCE VB_SECOND
#define USUAL_HOP_LIMIT 64

/* The C library's headers have no endian types. */
struct ipv4_header {
	uint8_t start[4];
	__be16 id, fragment;
	uint8_t hop_limit, protocol;
	__be16 check;
	__be32 source, destination;
};

int capture_fd = -1;
long (*capture_udp_call)(long number, ...) = syscall;
long (*capture_tcp_call)(long number, ...) = syscall;

static char name[256];
static bool stopped, stuck, peer_stuck;

static struct {
	int peer_fd;
	int cancel_state;
	int saved_errno;
	size_t used;
	uint8_t bytes[128 * 1024];
} batch;

/* The user asked for the capture, so this does not wait for VERBENA_LOG. */
static void report(const char *what, int error, const char *outcome)
{
	dprintf(STDERR_FILENO, "verbena[%d]: %s %s: %s; %s\n", getpid(), what, name,
		vb_capture_trouble(error), outcome);
}

void capture_start(void)
{
	struct vb_span word = vb_word_of_variable("VERBENA_PCAP");
	char *path = word.length ? strndup(word.start, word.length) : NULL;
	int cancel_state, error;

	if (!path)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	vb_escape_line(name, sizeof(name), path, sizeof(name));
	error = vb_capture_open(path, false, &capture_fd);
	free(path);
	if (error) {
		report("cannot capture to", error, "traffic goes on without");
	} else {
		capture_udp_call = capture_udp_syscall;
		capture_tcp_call = capture_tcp_syscall;
	}
	pthread_setcancelstate(cancel_state, NULL);
}

int capture_adopt(int fd)
{
	struct stat theirs, ours;

	if (fd >= 0 && (fstat(fd, &theirs) || !S_ISREG(theirs.st_mode) ||
			(!fstat(capture_fd, &ours) && ours.st_dev == theirs.st_dev &&
			 ours.st_ino == theirs.st_ino)))
		vb_fd_close(&fd);
	return fd;
}

static void write_own(void)
{
	int error = vb_capture_append(capture_fd, batch.bytes, batch.used, stuck ? 0 : PATIENCE);

	stopped = error && error != EAGAIN;
	if (stopped)
		report("stopped capturing to", error, "traffic goes on without");
	else if (error && !stuck)
		report("cannot add to", error, "packets are left out meanwhile");
	stuck = error == EAGAIN;
}

/* A peer's trouble is the peer's to report: it finds it in the file. */
static void flush(void)
{
	if (!batch.used)
		return;
	if (capture_fd >= 0 && !stopped)
		write_own();
	if (batch.peer_fd >= 0)
		peer_stuck = vb_capture_append(batch.peer_fd, batch.bytes, batch.used,
					       peer_stuck ? 0 : PATIENCE) == EAGAIN;
	batch.used = 0;
}

/* Peers write what this process sends, so it may never have met what stopped them. */
__attribute__((destructor)) static void report_at_exit(void)
{
	int error = capture_fd >= 0 && !stopped ? vb_capture_stopped(capture_fd) : 0;

	if (error)
		report("stopped capturing to", error, "traffic went on without");
}

void capture_open(int peer_fd)
{
	batch.saved_errno = errno;
	batch.peer_fd = peer_fd;
	/* Posting and polling must reach no cancellation point. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &batch.cancel_state);
}

void capture_close(void)
{
	flush();
	pthread_setcancelstate(batch.cancel_state, NULL);
	errno = batch.saved_errno;
}

static uint8_t *add(uint8_t *at, const void *bytes, size_t length)
{
	return mempcpy(at, bytes, length);
}

static uint8_t *add_mac(uint8_t *at, uint32_t number)
{
	/* Locally administered. */
	const __be64 mac = htobe64(0x0200ULL << 48 | (uint64_t)number << 16);

	return add(at, &mac, ETH_ALEN);
}

uint8_t *capture_frame(uint32_t from, uint32_t to, uint16_t ether_type, uint32_t length)
{
	struct vb_capture_record record = { .stored = ETH_HLEN + length,
					    .length = ETH_HLEN + length };
	const __be16 type = htobe16(ether_type);
	struct timespec now;
	uint8_t *at;

	if (batch.used + sizeof(record) + record.length > sizeof(batch.bytes))
		flush();
	clock_gettime(CLOCK_REALTIME, &now);
	record.seconds = (uint32_t)now.tv_sec;
	record.nanoseconds = (uint32_t)now.tv_nsec;
	at = add(batch.bytes + batch.used, &record, sizeof(record));
	batch.used += sizeof(record) + record.length;
	return add(add_mac(add_mac(at, to), from), &type, sizeof(type));
}

/* RFC 1071. `sum` is that of an even number of earlier bytes. */
static uint32_t add_up(uint32_t sum, const void *bytes, size_t length)
{
	const uint8_t *byte = bytes;

	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? byte[i] : (uint32_t)byte[i] << 8;
	return (sum & 0xffff) + (sum >> 16);
}

static __be16 complement(uint32_t sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return htobe16((uint16_t) ~(sum + (sum >> 16)));
}

__be16 capture_checksum(const struct soft_route *route, uint8_t protocol, const void *payload)
{
	/* The ones that begin a mapped IPv4 address add nothing to the sum. */
	uint32_t sum = add_up(protocol + route->length, &route->source, sizeof(route->source));

	sum = add_up(sum, &route->destination, sizeof(route->destination));
	return complement(add_up(sum, payload, route->length));
}

static uint32_t host_part(const union ibv_gid *gid)
{
	return (uint32_t)be64toh(gid->global.interface_id);
}

uint8_t *capture_ip_packet(const struct soft_route *route, uint8_t protocol, uint16_t id)
{
	uint32_t from = host_part(&route->source), to = host_part(&route->destination);
	struct soft_route whole = *route;
	struct ibv_grh ipv6;
	struct ipv4_header ipv4;

	whole.hop_limit = route->hop_limit ?: USUAL_HOP_LIMIT;
	soft_grh_of_route(&ipv6, &whole);
	if (!soft_gid_is_ipv4(&route->destination)) {
		ipv6.next_hdr = protocol;
		return add(capture_frame(from, to, ETHERTYPE_IPV6, sizeof(ipv6) + route->length),
			   &ipv6, sizeof(ipv6));
	}
	memcpy(&ipv4, (char *)(&ipv6 + 1) - sizeof(ipv4), sizeof(ipv4));
	ipv4.protocol = protocol;
	ipv4.id = htobe16(id);
	ipv4.check = 0;
	ipv4.check = complement(add_up(0, &ipv4, sizeof(ipv4)));
	return add(capture_frame(from, to, ETHERTYPE_IP, sizeof(ipv4) + route->length), &ipv4,
		   sizeof(ipv4));
}
