/* What is said of a test that failed. */
#include "tests/lib/peer/team.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT 16384
#define MAX_REPORTED_PEERS 4

void peer_copy_output(FILE *report, int rank)
{
	char text[MAX_OUTPUT];
	ssize_t length = pread(peer_team.peers[rank].output, text, sizeof(text), 0);

	if (length > 0)
		fprintf(report, "%.*s%s", (int)length, text, text[length - 1] == '\n' ? "" : "\n");
}

static void report_peer(FILE *report, int rank, bool culprit)
{
	const struct peer *peer = &peer_team.peers[rank];

	fprintf(report, "peer %d", rank);
	if (culprit && WIFSIGNALED(peer->status))
		fprintf(report, " failed (%s)", strsignal(WTERMSIG(peer->status)));
	else if (culprit)
		fprintf(report, " failed (exit status %d)", WEXITSTATUS(peer->status));
	if (peer->file)
		fprintf(report, ", last seen at %s:%d", peer->file, peer->line);
	if (peer->note[0])
		fprintf(report, " (%s)", peer->note);
	fputc('\n', report);
	peer_copy_output(report, rank);
}

const char *peer_describe_failure(int culprit)
{
	static char text[(MAX_REPORTED_PEERS + 2) * MAX_OUTPUT];
	FILE *report = fmemopen(text, sizeof(text), "w");

	if (!report)
		return "a peer failed";
	if (culprit == OUT_OF_TIME)
		fprintf(report, "the test was still running after %d ms\n", TEST_LIMIT_MS);
	else
		report_peer(report, culprit, true);
	for (int rank = 0; rank < peer_team.count && rank < MAX_REPORTED_PEERS; rank++) {
		if (rank != culprit)
			report_peer(report, rank, false);
	}
	fclose(report);
	return text;
}
