/* SPDX-License-Identifier: MIT */
/*
 * Traces over a network. A sender pushes a recording or a file to a listener;
 * a recorder pulls recordings from agents. Each side also works with stock
 * trace-cmd as its peer.
 *
 * Threads: calls on one object must not overlap, except for the
 * *_request_stop() calls, which are safe in any thread and in signal handlers.
 * Observers are called from the library's threads. Options are copied.
 */
#ifndef PRIVATE_NET_H
#define PRIVATE_NET_H

#include <tracereel/base.h>
#include <tracereel/plan.h>

/** tcmd_key_generate - write a new shared key to @path, which must not exist, with mode 0600 */
struct tcmd_error *tcmd_key_generate(const char *path);

/* How a sender or a recorder reaches its peers. */
struct tcmd_link_opts {
	size_t size;
	const struct tcmd_observer *observer;
	const char *listener; /* HOST:PORT or [IPV6]:PORT; NULL: the recording stays here */
	bool vsock; /* @listener is CID:PORT */
	bool udp; /* send pages as stock does by default, where losses go unnoticed */
	const char *key_file; /* speak TLS 1.3 with this shared key, and nothing else */
	uint64_t spool_bytes; /* unconfirmed data held in memory; default 64 MiB */
	uint64_t retry_ns; /* how long to wait for a lost or stalled peer; default 10 s */
	int sync_interval_ms; /* with agents; 0: align clocks at start and end; negative: never */
	bool no_fifos; /* use sockets even for a guest that has FIFOs */
};

/* A recorder's peers, for one recording. It must outlive the recorder. */
struct tcmd_link;

/** tcmd_link_create - check the options and load the key; nothing is contacted yet */
struct tcmd_error *tcmd_link_create(const struct tcmd_link_opts *given, struct tcmd_link **ret);
void tcmd_link_destroy(struct tcmd_link *link);

struct tcmd_remote_opts {
	size_t size;
	const char *address; /* HOST, GUEST, CID or NAME@CID, each with an optional :PORT */
	const char *name; /* a label for its file; default: from @address */
	const struct tcmd_plan *plan; /* what it traces; NULL for nothing */
	bool date; /* it stores the offset to its wall clock */
	bool proxy; /* the agent is the host of this virtual machine */
};

/**
 * tcmd_link_add_agent - record another machine too
 *
 * Its file is the recorder's output with "-NAME" before the suffix. Fails if the
 * plan has a setting that agents do not take.
 */
struct tcmd_error *tcmd_link_add_agent(struct tcmd_link *link,
				       const struct tcmd_remote_opts *given);

struct tcmd_send_opts {
	size_t size;
	double speed; /* 0: at once; otherwise at this multiple of the recorded pace */
};

/**
 * tcmd_link_send - deliver the trace file @path to the link's listener
 *
 * Of a damaged file it sends what survives, and returns TCMD_ERROR_CORRUPT.
 */
struct tcmd_error *tcmd_link_send(struct tcmd_link *link, const char *path,
				  const struct tcmd_send_opts *given);

/* Where a listener or an agent waits, and for whom. */
struct tcmd_server_opts {
	size_t size;
	const struct tcmd_observer *observer;
	const char *bind; /* a local address; default: all of them */
	unsigned int port; /* 0: any free one */
	bool vsock;
	/*
	 * Lists of hosts, ADDRESS/BITS networks or, for vsock, CIDs, ending in NULL; or "any".
	 * Default: anyone, given a key or a TCP @bind. Otherwise a listener takes
	 * $TRACE_CMD_LISTEN_ALLOW or loopback, and an agent $TRACE_CMD_AGENT_ALLOW or its host.
	 */
	const char *const *allow;
	const char *key_file; /* refuse peers that lack this key */
};

struct tcmd_listener_opts {
	size_t size;
	const char *directory; /* default: the current one */
	const char *prefix; /* files are PREFIX.HOST:PORT.dat; default "trace" */
	bool numeric; /* HOST is the address, not its name */
	unsigned int max_clients; /* at once; default 256 */
	unsigned int max_cpus; /* of one client, summed over its buffers; default 4096 */
	uint64_t max_message_bytes; /* also of a client's metadata; default 32 MiB */
	uint64_t max_disk_bytes; /* of all files with the prefix; default: no limit */
	/* Default: 60 s, but none while a stock sender records, as it sends no signs of life. */
	uint64_t idle_ns;
	uint64_t min_free_bytes; /* left on the disk; default: the lesser of 1 GiB and 5% */
};

struct tcmd_listener;

/** tcmd_listener_create - bind the port; starts no threads, so the caller may still fork */
struct tcmd_error *tcmd_listener_create(const struct tcmd_server_opts *server,
					const struct tcmd_listener_opts *opts,
					struct tcmd_listener **ret);
void tcmd_listener_destroy(struct tcmd_listener *listener);
unsigned int tcmd_listener_port(const struct tcmd_listener *listener);

/**
 * tcmd_listener_run - serve clients until asked to stop
 *
 * A client's failure is a warning to the observer, and harms no other client.
 */
struct tcmd_error *tcmd_listener_run(struct tcmd_listener *listener);
void tcmd_listener_request_stop(struct tcmd_listener *listener);

struct tcmd_agent_opts {
	size_t size;
	bool proxy; /* serve the allowed guest as its host; vsock only */
};

struct tcmd_agent;

/**
 * tcmd_agent_create - bind the port; starts no threads, so the caller may still fork
 *
 * Over TCP it needs a key or a list of allowed clients.
 */
struct tcmd_error *tcmd_agent_create(const struct tcmd_server_opts *server,
				     const struct tcmd_agent_opts *opts, struct tcmd_agent **ret);
void tcmd_agent_destroy(struct tcmd_agent *agent);
unsigned int tcmd_agent_port(const struct tcmd_agent *agent);

/** tcmd_agent_run - trace this machine for one recorder at a time, until asked to stop */
struct tcmd_error *tcmd_agent_run(struct tcmd_agent *agent);
void tcmd_agent_request_stop(struct tcmd_agent *agent);

struct tcmd_guest_fifos_opts {
	size_t size;
	const struct tcmd_observer *observer;
	unsigned int cpus; /* default: ask libvirt */
	unsigned int mode; /* default 0660 */
	const char *group; /* that owns the FIFOs */
	bool attach; /* add the matching virtio-serial channels to the libvirt domain */
};

/** tcmd_guest_fifos_create - make the FIFOs through which the guest @name can send its pages */
struct tcmd_error *tcmd_guest_fifos_create(const char *name,
					   const struct tcmd_guest_fifos_opts *given);

#endif
