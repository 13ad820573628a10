/* SPDX-License-Identifier: MIT */
/* Gathers the raw pages that a stock peer sends, one socket or FIFO for each CPU, into a file. */
#ifndef NET_STOCK_INTAKE_H
#define NET_STOCK_INTAKE_H

#include "net/output.h"
#include "net/stock/message.h"

struct net_intake;

/* @control is watched but never read, and only its host may send pages. */
struct tcmd_error *net_intake_create(struct net_conn *control, uint32_t cpus,
				     struct net_intake **ret);
void net_intake_destroy(struct net_intake *intake);

static inline void net_intake_destroyp(struct net_intake **intake)
{
	net_intake_destroy(*intake);
}
#define cleanup_intake __attribute__((cleanup(net_intake_destroyp)))

/* Either open a port of @type for each CPU, or hand over each CPU's descriptor. */
struct tcmd_error *net_intake_listen(struct net_intake *intake, int type, struct net_ports *ports);
void net_intake_adopt(struct net_intake *intake, uint32_t cpu, int fd);

/* @output has been created. */
struct tcmd_error *net_intake_start(struct net_intake *intake, struct net_output *output);

/* Works, committing each second, until the control connection has input or @stop is raised. */
struct tcmd_error *net_intake_run(struct net_intake *intake, const struct latch *stop,
				  uint64_t idle_ns);

/* Takes what is still on its way, and commits. It is worth calling after any failure. */
struct tcmd_error *net_intake_drain(struct net_intake *intake, uint64_t quiet_ns);

/* After draining: fails if a stream is still open, or ended inside a page. */
struct tcmd_error *net_intake_check_ended(const struct net_intake *intake);

/* Datagrams that this machine dropped, or that were no page; and pages that arrived in part. */
uint64_t net_intake_lost_pages(const struct net_intake *intake);

#endif
