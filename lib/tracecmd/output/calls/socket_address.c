// SPDX-License-Identifier: MIT
#include "output/calls/socket_address.h"

#include <arpa/inet.h>
#include <linux/netlink.h>

#include "event/flag_names.h"
#include "event/typed.h"

#define FAMILY_BYTES sizeof(sa_family_t)
/* The scope came later, and may be left out. */
#define SHORT_INET6_BYTES offsetof(struct sockaddr_in6, sin6_scope_id)

static uint32_t in_order(uint32_t value, bool is_swapped)
{
	return is_swapped ? __builtin_bswap32(value) : value;
}

static void print_unix(struct field_span path, struct buf *out)
{
	if (!path.length)
		return;
	buf_add_str(out, ", ");
	if (*path.data) {
		typed_print_string(field_span_to_nul(path), out);
		return;
	}
	buf_add_char(out, '@');
	typed_print_string((struct field_span){ path.data + 1, path.length - 1 }, out);
}

void socket_address_print(struct field_span address, bool is_swapped, struct buf *out)
{
	if (address.length < FAMILY_BYTES) {
		buf_add_str(out, "{}");
		return;
	}

	const struct flag_table *families = flag_names_find("family");
	unsigned int family = (unsigned int)field_load(address.data, FAMILY_BYTES, is_swapped);
	struct field_span rest = { address.data + FAMILY_BYTES, address.length - FAMILY_BYTES };
	char text[INET6_ADDRSTRLEN];
	union {
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_nl nl;
	} as = {};

	memcpy(&as, address.data, MIN(address.length, sizeof(as)));
	buf_add_char(out, '{');
	if (!flag_names_print(families->names, families->count, family, 16, out))
		buf_printf(out, "%u", family);
	if (family == AF_UNIX) {
		print_unix(rest, out);
	} else if (family == AF_INET && address.length >= offsetof(struct sockaddr_in, sin_zero)) {
		buf_printf(out, ", %s:%u", inet_ntop(AF_INET, &as.in.sin_addr, text, sizeof(text)),
			   ntohs(as.in.sin_port));
	} else if (family == AF_INET6 && address.length >= SHORT_INET6_BYTES) {
		buf_printf(out, ", [%s",
			   inet_ntop(AF_INET6, &as.in6.sin6_addr, text, sizeof(text)));
		if (address.length >= sizeof(as.in6) && as.in6.sin6_scope_id)
			buf_printf(out, "%%%u", in_order(as.in6.sin6_scope_id, is_swapped));
		buf_printf(out, "]:%u", ntohs(as.in6.sin6_port));
	} else if (family == AF_NETLINK && address.length >= sizeof(as.nl)) {
		buf_printf(out, ", pid=%u, groups=%#x", in_order(as.nl.nl_pid, is_swapped),
			   in_order(as.nl.nl_groups, is_swapped));
	} else if (family != AF_UNSPEC) {
		for (size_t i = 0; i < rest.length; i++)
			buf_printf(out, "%s%02x", i ? ":" : ", ", (unsigned char)rest.data[i]);
	}
	buf_add_char(out, '}');
}
