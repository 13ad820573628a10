/* SPDX-License-Identifier: MIT */
/* A trace file that is filled from the network. It is valid at every moment. */
#ifndef NET_OUTPUT_H
#define NET_OUTPUT_H

#include <semaphore.h>

#include "base/error.h"
#include "trace-dat/meta/options.h"
#include "trace-dat/write/writer.h"

struct net_limits {
	uint32_t max_cpus; /* summed over buffers */
	size_t max_message_bytes;
};

#define NET_DEFAULT_LIMITS ((struct net_limits){ .max_cpus = 4096, .max_message_bytes = 32 << 20 })

struct tcmd_error *net_limits_check_cpus(const struct net_limits *limits, uint64_t cpus);
/* For the size that compressed metadata claims to have. */
struct tcmd_error *net_limits_check_unpacked(const struct net_limits *limits, uint64_t bytes);

/*
 * Holds the semaphore @gate, which may be NULL, to the end of the scope. It bounds how
 * many clients use much memory at once; nobody waits for the network while holding one.
 */
#define NET_PASS(gate) \
	__attribute__((cleanup(net_gate_leave), unused)) sem_t *gate_held_ = net_gate_enter(gate)

sem_t *net_gate_enter(sem_t *gate);
void net_gate_leave(sem_t **gate);

/* Zero it, and set @path and whichever of the first group apply. */
struct net_output {
	char *path; /* owned */
	bool replace; /* move an earlier file to PATH.old, once there is something to put there */
	const struct tcmd_observer *observer; /* hears of that */
	/* Refuses the growth of the file by @bytes, or notes it. */
	struct tcmd_error *(*charge)(void *context, uint64_t bytes);
	void *context;
	sem_t *meta_gate; /* for the caller, around decoding and writing metadata */
	sem_t *store_gate;
	bool lean; /* one of many: dat_writer_meta() lacks symbols and types */

	struct dat_writer *writer; /* NULL until the file exists */
	char *waiting_path; /* where a replacing file waits */
	uint64_t charged_bytes;
};

/* Fails if the environment asks for a mode or a file version that there is not. */
struct tcmd_error *net_output_check_settings(void);

struct tcmd_error *net_output_create(struct net_output *output, const struct dat_meta *meta);
/* Goes on with the unfinished file at the output's path. */
struct tcmd_error *net_output_resume(struct net_output *output);
struct tcmd_error *net_output_append(struct net_output *output, const struct dat_packed *packed);
/* @meta may be NULL, as for dat_writer_commit(). */
struct tcmd_error *net_output_commit(struct net_output *output, const struct dat_meta *meta);
/* Makes the file whole and durable. */
struct tcmd_error *net_output_finish(struct net_output *output, const struct dat_meta *meta);
/* Copies the finished file into the classic layout. Failing leaves it whole, so only warns. */
void net_output_store(struct net_output *output, const struct tcmd_observer *observer);

/* Summed over all CPUs. */
struct dat_totals net_output_totals(const struct net_output *output);

void net_output_close(struct net_output *output);
#define cleanup_output __attribute__((cleanup(net_output_close)))

/* Packs an empty page that says that @lost events, or DAT_LOST_UNKNOWN, are missing before @ts. */
struct tcmd_error *net_pack_loss(const struct dat_meta *meta, uint32_t buffer, uint32_t cpu,
				 int64_t lost, uint64_t ts, struct dat_packed **ret);

/* Like asprintf(), but sets @ret only on success. */
struct tcmd_error *net_format(char **ret, const char *format, ...) TCMD_PRINTF(2, 3);

#endif
