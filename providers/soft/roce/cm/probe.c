/*
 * Connections are grouped by the remote process, as far as the prefixes of its ids tell. Each
 * group sends one probe an interval, for its connections in turn.
 */
#include <stdlib.h>

#include "providers/soft/roce/cm/internal.h"

struct ibcm_process {
	struct ibcm *machine;
	struct cm_entry entry;
	/* Never empty. The first is probed next. */
	struct vb_list connections;
	struct soft_timer timer;
};

static void schedule(struct ibcm_process *process, uint64_t wait)
{
	soft_timer_start(&process->machine->timers, &process->timer, process->machine->now + wait);
}

static void probe(struct ibcm_process *process)
{
	struct ibcm_connection *connection =
		vb_list_first(&process->connections, struct ibcm_connection, process_node);
	struct ibcm_message message = ibcm_compose(connection, IBCM_MRA);

	message.subject = IBCM_ABOUT_OTHER;
	ibcm_send(connection, &message);
	vb_list_remove(&connection->process_node);
	vb_list_append(&process->connections, &connection->process_node);
	schedule(process, IBCM_PROBE_INTERVAL);
}

static void expire(struct soft_timer *timer)
{
	probe(vb_container_of(timer, struct ibcm_process, timer));
}

/* Without memory the connection goes unprobed, and only its QP can find the peer gone. */
void ibcm_probe_add(struct ibcm_connection *connection)
{
	struct ibcm *machine = connection->machine;
	struct cm_key key =
		ibcm_key(machine, &connection->path, connection->peer_id >> IBCM_SERIAL_BITS);
	struct cm_entry *entry = cm_index_find(&machine->processes, key);
	struct ibcm_process *process = entry ? vb_container_of(entry, struct ibcm_process, entry)
					     : calloc(1, sizeof(*process));

	if (!process)
		return;
	if (!entry) {
		process->machine = machine;
		vb_list_init(&process->connections);
		soft_timer_init(&process->timer, expire);
		cm_index_add(&machine->processes, &process->entry, key);
		schedule(process, IBCM_PROBE_INTERVAL);
	}
	connection->process = process;
	vb_list_append(&process->connections, &connection->process_node);
}

static void leave_group(struct ibcm_connection *connection)
{
	connection->process = NULL;
	vb_list_remove(&connection->process_node);
}

void ibcm_probe_remove(struct ibcm_connection *connection)
{
	struct ibcm_process *process = connection->process;

	if (!process)
		return;
	leave_group(connection);
	if (!vb_list_empty(&process->connections))
		return;
	soft_timer_cancel(&process->timer);
	cm_index_remove(&process->machine->processes, &process->entry);
	free(process);
}

void ibcm_probe_next(struct ibcm_connection *connection)
{
	struct ibcm_process *process = connection->process;

	if (!process || process->connections.next == process->connections.prev)
		return;
	leave_group(connection);
	probe(process);
}

void ibcm_probe_neighbours(struct ibcm *machine)
{
	struct ibcm_connection *connection;

	vb_list_for_each(connection, &machine->open, node) {
		if (connection->process && !memcmp(&connection->path.local,
						   &connection->path.remote, sizeof(union ibv_gid)))
			schedule(connection->process, VB_MILLISECOND);
	}
}
