// SPDX-License-Identifier: MIT
#include "net/allow.h"

#include <strings.h>

#include "base/cleanup.h"
#include "base/list.h"

#define V4_LOOPBACK_BITS 8

static struct tcmd_error *add_range(struct net_allow *allow, const char *text, bool vsock)
{
	struct net_endpoint endpoint = { .vsock = vsock };
	struct net_addresses addresses;
	const char *slash = strchrnul(text, '/');

	if (slash == text || slash - text >= NET_HOST_BYTES || (vsock && *slash))
		return error_new(INVALID, "'%s' is not a host or a network", text);
	memcpy(endpoint.host, text, slash - text);
	TRY(net_resolve(&endpoint, &addresses));

	for (size_t i = 0; i < addresses.count; i++) {
		struct net_range range = { addresses.items[i],
					   net_address_bits(&addresses.items[i]) };

		if (*slash && !net_parse_number(slash + 1, range.bits, &range.bits))
			return error_new(INVALID, "'%s' needs 0 to %u after the slash", text,
					 range.bits);
		if (!vec_push(&allow->ranges, range))
			return error_nomem();
	}
	return NULL;
}

struct tcmd_error *net_allow_add(struct net_allow *allow, const char *list, bool vsock)
{
	cleanup_free char *copy = strdup(list);
	size_t count = 0;

	if (!copy)
		return error_nomem();
	for (char *rest = copy, *item; (item = list_next(&rest, "," LIST_BLANKS)); count++) {
		if (strcasecmp(item, "any") == 0)
			allow->anyone = true;
		else
			TRY(add_range(allow, item, vsock));
	}
	return count ? NULL : error_new(INVALID, "'%s' is not a host or a network", list);
}

bool net_allow_has(const struct net_allow *allow, const struct net_address *address)
{
	vec_for_each(range, &allow->ranges) {
		if (net_address_same_prefix(&range->address, address, range->bits))
			return true;
	}
	return allow->anyone;
}

bool net_allow_only_loopback(const struct net_allow *allow)
{
	vec_for_each(range, &allow->ranges) {
		bool v4 = range->address.any.sa_family == AF_INET;

		if (!net_address_is_loopback(&range->address) ||
		    range->bits < (v4 ? V4_LOOPBACK_BITS : net_address_bits(&range->address)))
			return false;
	}
	return !allow->anyone;
}
