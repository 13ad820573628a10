/* SPDX-License-Identifier: MIT */
/* Takes a recording in our own protocol, over one connection after another. */
#ifndef NET_NATIVE_RECEIVER_H
#define NET_NATIVE_RECEIVER_H

#include "net/native/frame.h"
#include "net/output.h"
#include "net/trace_clock.h"

struct net_hello {
	uint8_t token[NET_TOKEN_BYTES];
	bool has_file; /* some receiver has confirmed the file to this sender */
};

struct tcmd_error *net_hello_read(struct net_conn *conn, struct net_hello *ret);

struct net_receiver {
	const struct tcmd_observer *observer;
	struct net_limits limits;
	struct net_output *output; /* its file is created unless it is open */

	/* Only for a recorder that is served by an agent. */
	const struct net_trace_clock *clock; /* shown to the sender in place of the wall clock */
	const struct latch *stop; /* raise it to ask for the end */
	struct latch *started; /* raised when the sender is tracing */
	struct dat_tsc2nsec tsc2nsec; /* added to the file */

	/* Results; @finished may also be set beforehand. */
	bool finished; /* the file is whole */
	bool parted; /* and the sender knows it */
	bool refused; /* by either side: there will be no further connection */
};

/*
 * Runs from after the HELLO to the end of @conn. All that has arrived is committed by then.
 * A deadline on @conn is lifted once the metadata has come.
 */
struct tcmd_error *net_receive(struct net_receiver *receiver, struct net_conn *conn);

#endif
