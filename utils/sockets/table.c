#include "utils/sockets/table.h"

#include <string.h>
#include <unistd.h>

#include "utils/sockets/kernel.h"

struct slot table_slots[TABLE_DESCRIPTORS];
/* Zeros are an unlocked mutex and a fresh condition in glibc. */
struct connection table_connections[TABLE_CONNECTIONS];
atomic_int table_used;

static pid_t owner;

__attribute__((constructor)) static void take_ownership(void)
{
	owner = getpid();
}

struct connection *table_lock(int fd)
{
	struct connection *connection;

	while (table_slot(fd) && (connection = table_slots[fd].connection)) {
		pthread_mutex_lock(&connection->lock);
		if (table_slots[fd].connection == connection)
			return connection;
		pthread_mutex_unlock(&connection->lock);
	}
	return NULL;
}

static void count_as_used(int count)
{
	int used = table_used;

	while (used < count && !atomic_compare_exchange_weak(&table_used, &used, count))
		;
}

struct connection *table_add(int fd)
{
	for (int index = 0; table_slot(fd) && index < TABLE_CONNECTIONS; index++) {
		struct connection *connection = &table_connections[index];

		if (connection->phase != PHASE_FREE)
			continue;
		count_as_used(index + 1);
		pthread_mutex_lock(&connection->lock);
		if (connection->phase == PHASE_FREE) {
			connection_init(connection, fd);
			table_slots[fd].kind = SLOT_OTHER;
			table_slots[fd].connection = connection;
			return connection;
		}
		pthread_mutex_unlock(&connection->lock);
	}
	return NULL;
}

bool table_is_ours(void)
{
	return getpid() == owner;
}

void table_forget_parent(void)
{
	table_for_each(connection)
	{
		if (connection->phase != PHASE_FREE) {
			if (table_slot(connection->fd))
				table_slots[connection->fd].connection = NULL;
			if (table_slot(connection->member.epoll))
				table_slots[connection->member.epoll].members = 0;
			if (connection->tcp != connection->fd && connection->tcp >= 0)
				KERNEL(close, connection->tcp);
		}
		memset(connection, 0, sizeof(*connection));
	}
	table_used = 0;
	take_ownership();
}
