// SPDX-License-Identifier: MIT
#include "net/allow.h"
#include "support/unit.h"

static void assert_endpoint(const char *text, uint32_t default_port, const char *host,
			    uint32_t port)
{
	struct net_endpoint endpoint;

	assert_ok(net_endpoint_parse(text, false, default_port, &endpoint));
	assert_string_equal(endpoint.host, host);
	assert_int_equal(endpoint.port, port);
}

static void endpoints_split_into_host_and_port(void **state)
{
	assert_endpoint("box:7000", 0, "box", 7000);
	assert_endpoint("[fd00::1]:7000", 0, "fd00::1", 7000);
	assert_endpoint("::1:7000", 0, "::1", 7000);
	assert_endpoint("box", 823, "box", 823);
	assert_endpoint("box:1", 823, "box", 1);
	assert_endpoint("fd00::1", 823, "fd00::1", 823);
	assert_endpoint("[fd00::1]", 823, "fd00::1", 823);
}

static void malformed_endpoints_are_refused(void **state)
{
	static const char *const texts[] = { "",	  "box",    ":7",   "box:",   "box:0",
					     "box:65536", "box:-1", "[::1", "[::1]7", "[]:7" };
	struct net_endpoint endpoint;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_error(net_endpoint_parse(texts[i], false, 0, &endpoint), INVALID, "is not");
}

static bool allows(const char *range, const char *peer, bool vsock)
{
	struct net_endpoint endpoint;
	struct net_addresses addresses;
	struct net_allow allow = {};

	assert_ok(net_allow_add(&allow, range, vsock));
	assert_ok(net_endpoint_parse(peer, vsock, 1, &endpoint));
	assert_ok(net_resolve(&endpoint, &addresses));

	bool allowed = net_allow_has(&allow, &addresses.items[0]);

	vec_deinit(&allow.ranges);
	return allowed;
}

static void ranges_match_by_their_leading_bits(void **state)
{
	assert_true(allows("192.0.2.0/25", "192.0.2.127", false));
	assert_false(allows("192.0.2.0/25", "192.0.2.128", false));
	assert_true(allows("192.0.2.0/25", "::ffff:192.0.2.1", false));
	assert_false(allows("192.0.2.1", "192.0.2.0", false));
	assert_true(allows("2001:db8::/33", "2001:db8:7fff::1", false));
	assert_false(allows("2001:db8::/33", "2001:db8:8000::1", false));
	assert_false(allows("0.0.0.0/0", "2001:db8::1", false));
	assert_true(allows("3", "3", true));
	assert_false(allows("3", "4", true));
	assert_true(allows(" 3, 4,", "4", true));
	assert_true(allows("Any", "4", true));
	assert_true(allows("192.0.2.1 2001:db8::/32", "2001:db8::1", false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(endpoints_split_into_host_and_port),
		cmocka_unit_test(malformed_endpoints_are_refused),
		cmocka_unit_test(ranges_match_by_their_leading_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
