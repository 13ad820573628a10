// SPDX-License-Identifier: MIT
/* An agent's port. It is never run here, so nothing is traced. */
#include <errno.h>

#include "private/net.h"
#include "support/unit.h"

static void an_agent_holds_the_port_that_it_reports(void **state)
{
	static const char *const allowed[] = { "127.0.0.1", NULL };
	struct tcmd_server_opts server = { .size = sizeof(server),
					   .bind = "127.0.0.1",
					   .allow = allowed };
	struct tcmd_agent *first, *second;

	assert_ok(tcmd_agent_create(&server, NULL, &first));
	server.port = tcmd_agent_port(first);
	assert_int_not_equal(server.port, 0);

	struct tcmd_error *taken = tcmd_agent_create(&server, NULL, &second);

	assert_non_null(taken);
	assert_int_equal(tcmd_error_errno(taken), EADDRINUSE);
	tcmd_error_destroy(taken);

	tcmd_agent_destroy(first);
	assert_ok(tcmd_agent_create(&server, NULL, &second));
	assert_int_equal(tcmd_agent_port(second), server.port);
	tcmd_agent_destroy(second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_agent_holds_the_port_that_it_reports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
