/* An open port is a descriptor of /dev/infiniband/umadN. The library keeps nothing beside it. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libibumad/adapter.h"
#include "libibumad/buffer.h"
#include "libibumad/report.h"
#include "libibumad/sysfs.h"

#define NODES "/dev/infiniband"
#define NO_MODULE "; is the module ib_umad loaded?"

static int refuse_software(const char *name, int error)
{
	if (!mad_is_software(name))
		return 0;
	return mad_because(error, "%s is a software device, which has no management port", name);
}

struct node_search {
	const struct mad_choice *choice;
	int number;
};

static int match_node(const char *entry, void *context)
{
	struct mad_folder folder = mad_folder(SYS_INFINIBAND_MAD "/%s", entry);
	struct node_search *search = context;
	char name[NAME_MAX + 1];
	unsigned int port;
	int error;

	if (!mad_is_numbered(entry, "umad", &search->number))
		return 0;
	error = mad_read_text(&folder, SYS_IB_MAD_DEV, name, sizeof(name));
	if (error || strcmp(name, search->choice->name))
		return mad_only_shortage(error);
	error = mad_read_number(&folder, SYS_IB_MAD_PORT, &port);
	if (error)
		return mad_only_shortage(error);
	return (int)port == search->choice->port ? EEXIST : 0;
}

/* The N of umadN and issmN. */
static int find_node(const struct mad_choice *choice, int *number)
{
	struct node_search search = { choice, 0 };
	int ending = mad_list(&(struct mad_folder){ SYS_INFINIBAND_MAD }, match_node, &search);

	*number = search.number;
	if (ending == EEXIST || vb_is_shortage(ending))
		return mad_only_shortage(ending);
	return mad_because(EINVAL, SYS_INFINIBAND_MAD " has nothing for port %d of %s%s",
			   choice->port, choice->name, ending == ENOENT ? NO_MODULE : "");
}

static int read_abi(unsigned int *version)
{
	int error =
		mad_read_number(&(struct mad_folder){ IB_UMAD_ABI_DIR }, IB_UMAD_ABI_FILE, version);

	if (vb_is_shortage(error))
		return error;
	if (error)
		return mad_because(EOPNOTSUPP,
				   "no version in " IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE NO_MODULE);
	if (*version < IB_UMAD_ABI_VERSION)
		return mad_because(EOPNOTSUPP, "the kernel's MAD interface has version %u, not %d",
				   *version, IB_UMAD_ABI_VERSION);
	return 0;
}

static int open_port(const char *call, const char *name, int port, bool needs_smi)
{
	struct mad_choice choice;
	int error = mad_choose(name, port, needs_smi, &choice), number = 0, fd;
	unsigned int version = 0;
	char path[64];

	/* The most basic obstacle is the one to report. */
	if (!error)
		error = refuse_software(choice.name, EOPNOTSUPP);
	if (error != EOPNOTSUPP && !vb_is_shortage(error))
		error = read_abi(&version) ?: error;
	error = error ?: find_node(&choice, &number);
	if (error)
		return mad_result(call, error == ENXIO ? EINVAL : error);

	snprintf(path, sizeof(path), NODES "/umad%d", number);
	fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0) {
		mad_report(call,
			   mad_because(errno, "cannot open %s, for port %d of %s: %m%s", path,
				       choice.port, choice.name,
				       errno == EACCES ? "; it is usually root's alone" : ""));
		return -EIO;
	}
	/* A later version would always have the longer header. */
	mad_use_pkey_header(version > IB_UMAD_ABI_VERSION ||
			    !ioctl(fd, IB_USER_MAD_ENABLE_PKEY, NULL));
	mad_debug(call, "port %d of %s is %s, open as %d", choice.port, choice.name, path, fd);
	return fd;
}

int umad_open_port(const char *ca_name, int portnum)
{
	return open_port(__func__, ca_name, portnum, false);
}

int umad_open_smi_port(const char *ca_name, int portnum)
{
	return open_port(__func__, ca_name, portnum, true);
}

static int not_open(int portid)
{
	return mad_because(EINVAL, "portid %d is not an open port", portid);
}

int umad_close_port(int portid)
{
	mad_debug(__func__, "port %d", portid);
	return mad_result(__func__, close(portid) && errno == EBADF ? not_open(portid) : 0);
}

int umad_get_fd(int portid)
{
	return portid;
}

int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
	struct mad_choice choice;
	int error = mad_require(path) ?: mad_choose(ca_name, portnum, false, &choice), number = 0;

	error = error ?: refuse_software(choice.name, EINVAL) ?: find_node(&choice, &number);
	/* Cut short, it could be another port's. */
	if (!error && snprintf(path, vb_max(max, 0), NODES "/issm%d", number) >= max)
		error = mad_because(ENAMETOOLONG, "max is %d, too little for " NODES "/issm%d", max,
				    number);
	return mad_result(__func__, error == ENXIO ? EINVAL : error);
}

static const char *why_unsent(int error, int length)
{
	if (error == EIO)
		return "; the agent is not registered here, or the device is gone";
	if (error != EINVAL)
		return "";
	if (length < 36)
		return "; a MAD has at least 36 bytes";
	return "; the agent or the address is not valid, or a request with this transaction ID is "
	       "outstanding";
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	ib_user_mad_t *header = umad;
	size_t size = umad_size() + length;
	ssize_t written;

	if (mad_require(umad))
		return mad_result(__func__, EINVAL);
	if (length < 0)
		return mad_result(__func__, mad_because(EINVAL, "length is %d", length));
	header->agent_id = agentid;
	header->timeout_ms = timeout_ms;
	header->retries = retries;
	mad_debug(__func__, "port %d, agent %d: %d bytes", portid, agentid, length);
	if (mad_debug_level() > 1)
		umad_dump(umad);

	written = write(portid, umad, size);
	if (written == (ssize_t)size)
		return 0;
	if (written >= 0)
		errno = EIO;
	mad_report(__func__, mad_because(errno, "port %d refused %d bytes from agent %d: %m%s",
					 portid, length, agentid, why_unsent(errno, length)));
	return -EIO;
}

static int await_mad(const char *call, int portid, int timeout_ms)
{
	struct pollfd watched = { .fd = portid, .events = POLLIN };
	int ready;

	/* poll() would ignore it, and perhaps wait for ever. */
	if (portid < 0)
		return mad_result(call, not_open(portid));
	ready = poll(&watched, 1, timeout_ms);
	if (ready > 0)
		return mad_result(call, watched.revents & POLLNVAL ? not_open(portid) : 0);
	if (ready < 0) {
		mad_report_quietly(call,
				   mad_because(errno, "the wait on port %d ended: %m", portid));
		return -EIO;
	}
	mad_report_quietly(call, mad_because(ETIMEDOUT, "port %d received nothing in %d ms", portid,
					     timeout_ms));
	return -ETIMEDOUT;
}

int umad_poll(int portid, int timeout_ms)
{
	return await_mad(__func__, portid, timeout_ms);
}

static int explain_read(int portid, const ib_user_mad_t *header, int *length)
{
	int error = errno, room = *length;

	if (error == EAGAIN) {
		mad_note("no MAD is waiting on port %d", portid);
	} else if (error == ENOSPC) {
		/* The kernel has copied the first segment, and kept the whole. */
		*length = (int)(header->length - umad_size());
		mad_note("*length is %d, and the MAD has %d bytes", room, *length);
	} else {
		mad_note("cannot read port %d with a *length of %d: %m%s", portid, room,
			 error == EINVAL ? "; a MAD needs 256 bytes" : "");
		return mad_result("umad_recv", error);
	}
	mad_report_quietly("umad_recv", error);
	return -error;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	const ib_user_mad_t *header = umad;
	int error = mad_require(umad) ?: mad_require(length);
	ssize_t size;

	if (!error && *length < 0)
		error = mad_because(EINVAL, "*length is %d", *length);
	if (error)
		return mad_result(__func__, error);
	error = timeout_ms ? await_mad(__func__, portid, timeout_ms) : 0;
	if (error)
		return error;

	size = read(portid, umad, umad_size() + *length);
	if (size < 0)
		return explain_read(portid, header, length);
	if ((size_t)size < umad_size())
		return mad_result(__func__,
				  mad_because(EIO, "port %d gave only %zd bytes", portid, size));
	*length = (int)(size - umad_size());
	mad_debug(__func__, "port %d, agent %u: %d bytes, status %u", portid, header->agent_id,
		  *length, header->status);
	return (int)header->agent_id;
}
