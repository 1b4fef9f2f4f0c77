/* soft0's address comes from the library, and the rest from the files of its fabric. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbena.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/soft_requests.h"
#include "common/words.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/status/survey.h"

/* Takes over `text`. */
static void note_problem(struct survey *survey, char *text)
{
	if (survey->problem)
		free(text);
	else
		survey->problem = text;
}

/* A process joins the fabric only at its first QP. */
static bool query_device(struct survey_device *soft, void *library, struct ibv_device *device)
{
	struct ibv_context *context = LOOK_UP(library, ibv_open_device)(device);
	struct ibv_port_attr attr = { 0 };
	struct survey_port *port;
	union ibv_gid gid;
	int error;

	if (!context)
		return false;
	error = LOOK_UP(library, ibv_query_port)(context, 1, (void *)&attr)
			?: LOOK_UP(library, ibv_query_gid)(context, 1, 0, &gid);
	LOOK_UP(library, ibv_close_device)(context);
	if (error)
		return false;
	port = tool_push(soft->ports, soft->port_count);
	*port = (struct survey_port){ .number = 1, .lid = attr.lid, .link_layer = "InfiniBand" };
	snprintf(port->state, sizeof(port->state), "%s",
		 attr.state == IBV_PORT_ACTIVE ? "ACTIVE" : "DOWN");
	survey_format_address(port->gid, gid.raw, sizeof(gid));
	survey_format_address(soft->guid, gid.raw + sizeof(gid) / 2, sizeof(gid) / 2);
	return true;
}

static void ask_library(struct survey *survey, void *library)
{
	struct ibv_device **list = LOOK_UP(library, ibv_get_device_list)(NULL);

	/* Devices that were asked for come first. */
	if (!list || !list[0] || !query_device(&survey->soft, library, list[0]))
		note_problem(survey, tool_format("%s", LOOK_UP(library, verbena_last_error)()));
	if (list)
		LOOK_UP(library, ibv_free_device_list)(list);
}

/* False if the library refuses the fabric, or cannot be asked. */
static bool find_address(struct survey *survey)
{
	char *directory = libraries_directory();
	char *path = directory ? tool_format("%s/" LIBRARIES_CORE, directory) : NULL;
	char *fabric = tool_format("VERBENA_FABRIC=%s", getenv("VERBENA_FABRIC") ?: "");
	char devices[] = "VERBENA_DEVICES=local";
	char *plain[] = { devices, fabric, NULL }, **own = environ;
	void *library;

	/* What the user has set for programs is not for this look, and is theirs again after it. */
	environ = plain;
	library = path ? dlopen(path, RTLD_NOW) : NULL;
	if (!library)
		note_problem(survey, tool_format("%s", path ? dlerror() : "no " LIBRARIES_CORE));
	else if (!LOOK_UP(library, verbena_last_error))
		note_problem(survey, tool_format("%s is not Verbena's", path));
	else
		ask_library(survey, library);
	environ = own;
	free(fabric);
	free(path);
	free(directory);
	return !survey->problem;
}

static void cannot_read(struct survey *survey, const char *name, const char *why)
{
	note_problem(survey, tool_format("cannot read %s/%s: %s", survey->fabric, name, why));
}

/* A fabric that nobody has joined has no files. */
static int open_file(struct survey *survey, const char *name)
{
	char *path = tool_format("%s/%s", survey->fabric, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;

	if (fd < 0 && errno != ENOENT)
		cannot_read(survey, name, strerror(errno));
	if (fd >= 0 && (fstat(fd, &status) || !S_ISREG(status.st_mode))) {
		cannot_read(survey, name, "it is not a regular file");
		vb_fd_close(&fd);
	}
	free(path);
	return fd;
}

/* False past the end of the file. An account that cannot be trusted comes back as unused. */
static bool read_account(struct survey *survey, const char *name, int fd, uint32_t number,
			 struct local_account *account)
{
	static const struct soft_traffic none;
	ssize_t length =
		fd < 0 ? 0 : pread(fd, account, sizeof(*account), LOCAL_ACCOUNT_AT(number));

	if (length == sizeof(*account) && local_account_is_valid(account))
		return true;
	if (length < 0)
		cannot_read(survey, name, strerror(errno));
	else if (length && (length != sizeof(*account) || account->qp_accounts ||
			    memcmp(&account->total, &none, sizeof(none)) != 0))
		cannot_read(survey, name,
			    "part of it is damaged or of another version, and is left out; "
			    "remove it to start from zero");
	memset(account, 0, sizeof(*account));
	return length > 0;
}

/* The type of some lock on these socket numbers, or F_UNLCK. Asking takes no lock. */
static int claim_on(int registry, uint32_t first, uint32_t count)
{
	struct flock lock = { .l_type = F_WRLCK,
			      .l_start = LOCAL_SOCKET_AT(first),
			      .l_len = count };

	return count && !fcntl(registry, F_OFD_GETLK, &lock) ? lock.l_type : F_UNLCK;
}

static void add_qp(struct survey_process *process, const struct soft_qp_account *account)
{
	struct survey_qp *qp = survey_add_qp(process, account->number, account->peer, account->type,
					     account->state);

	qp->traffic = account->total;
	soft_traffic_add(&qp->traffic, &account->before, -1);
}

/* Adds the ledger's traffic to `account`, and its QPs to `process` unless that is NULL. */
static void read_ledger(struct survey *survey, const char *counters, uint32_t number,
			struct local_account *account, struct survey_process *process)
{
	size_t count = vb_min(account->qp_accounts, LOCAL_LEDGER_ACCOUNTS);
	struct soft_qp_account *all;
	ssize_t length;
	char *name;
	int fd;

	if (!count)
		return;
	name = tool_format(LOCAL_LEDGERS, counters);
	fd = open_file(survey, name);
	all = tool_allocate(count, sizeof(*all));
	length = fd < 0 ? 0 : pread(fd, all, count * sizeof(*all), LOCAL_LEDGER_AT(number));
	if (length < 0)
		cannot_read(survey, name, strerror(errno));
	for (ssize_t i = 0; i < length / (ssize_t)sizeof(*all); i++) {
		soft_traffic_add(&account->total, &all[i].total, 1);
		if (process && process->counted && all[i].number)
			add_qp(process, &all[i]);
	}
	vb_fd_close(&fd);
	free(all);
	free(name);
}

/* `claim` is F_UNLCK if the account's owner has gone. */
static void add_account(struct survey *survey, struct survey_use *use, const char *counters,
			uint32_t number, struct local_account *account, int claim)
{
	struct survey_process *process =
		claim == F_UNLCK ? NULL : tool_push(use->processes, use->process_count);

	if (process)
		process->counted = claim == LOCAL_COUNTED_LOCK && local_account_is_valid(account);
	read_ledger(survey, counters, number, account, process);
	soft_traffic_add(&use->traffic, &account->total, 1);
	if (!process)
		return;
	process->id = account->id;
	process->pid = (uint32_t)account->pid;
	memcpy(process->name, account->name, sizeof(account->name));
	process->traffic = account->total;
	soft_traffic_add(&process->traffic, &account->before, -1);
}

/* An account is a living process's if it has the id of that process's account for soft0. */
static void read_network(struct survey *survey, struct survey_network *network, int registry,
			 int counters)
{
	char *name = tool_format(LOCAL_NETWORK_COUNTERS, vb_soft_kind_name(network->roce),
				 network->interface);
	bool named = *network->device.name, living;
	struct local_account account, soft0;
	int fd = open_file(survey, name);

	for (uint32_t number = 0; number < LOCAL_SOCKETS; number++) {
		if (!read_account(survey, name, fd, number, &account))
			break;
		if (!local_account_is_valid(&account))
			continue;
		if (!named)
			memcpy(network->device.name, account.device, sizeof(account.device));
		living = claim_on(registry, number, 1) == LOCAL_COUNTED_LOCK &&
			 read_account(survey, LOCAL_COUNTERS, counters, number, &soft0) &&
			 soft0.id == account.id;
		add_account(survey, &network->use, name, number, &account,
			    living ? LOCAL_COUNTED_LOCK : F_UNLCK);
	}
	vb_fd_close(&fd);
	free(name);
}

static void read_files(struct survey *survey)
{
	int registry = open_file(survey, LOCAL_REGISTRY);
	int counters = open_file(survey, LOCAL_COUNTERS);
	struct local_account account;

	for (uint32_t number = 0; number < LOCAL_SOCKETS; number++) {
		/* First, since a process writes its account before it changes its lock. */
		int claim = claim_on(registry, number, 1);

		if (!read_account(survey, LOCAL_COUNTERS, counters, number, &account) &&
		    claim_on(registry, number, LOCAL_SOCKETS - number) == F_UNLCK)
			break;
		add_account(survey, &survey->use, LOCAL_COUNTERS, number, &account, claim);
	}
	survey_used(survey);
	for (size_t i = 0; i < survey->network_count; i++)
		read_network(survey, &survey->network[i], registry, counters);
	vb_fd_close(&counters);
	vb_fd_close(&registry);
}

/* Absolute, and without links if it exists. */
static char *fabric_path(void)
{
	struct vb_span word = vb_word_of_variable("VERBENA_FABRIC");
	const char *chosen = vb_word_string(word);
	char *path, *here;

	if (!*chosen)
		return tool_format(LOCAL_USUAL_FABRIC, geteuid());
	path = realpath(chosen, NULL);
	if (path)
		return path;
	here = chosen[0] == '/' ? NULL : getcwd(NULL, 0);
	path = here ? tool_format("%s/%s", strcmp(here, "/") ? here : "", chosen)
		    : tool_format("%s", chosen);
	free(here);
	return path;
}

void survey_soft(struct survey *survey)
{
	struct stat status;

	survey->soft_not_installed = libraries_lack_soft0();
	if (survey->soft_not_installed)
		return;
	survey_requested(survey);
	strcpy(survey->soft.name, SURVEY_SOFT_NAME);
	survey->fabric = fabric_path();
	survey->fabric_exists = !lstat(survey->fabric, &status);
	/* The library would create a missing one. */
	if (!survey->fabric_exists && errno != ENOENT)
		note_problem(survey, tool_format("cannot open the fabric directory %s: %m",
						 survey->fabric));
	if (survey->fabric_exists && find_address(survey))
		read_files(survey);
}
