// SPDX-License-Identifier: MIT
#include "net/address.h"

#include <ctype.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>

#define V4_IN_V6_OFFSET 12

bool net_parse_number(const char *text, uint32_t max, uint32_t *ret)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value > max)
		return false;
	*ret = (uint32_t)value;
	return true;
}

struct tcmd_error *net_endpoint_parse(const char *text, bool vsock, uint32_t default_port,
				      struct net_endpoint *ret)
{
	const char *form = vsock ? "CID:PORT" : "HOST:PORT";
	const char *host = text, *host_end = strrchr(text, ':'), *port = host_end;

	if (*text == '[') {
		host++;
		host_end = strchr(host, ']');
		if (!host_end || (host_end[1] && host_end[1] != ':'))
			return error_new(INVALID, "'%s' is not [ADDRESS]:PORT", text);
		port = host_end[1] ? host_end + 1 : NULL;
	} else if (!port || (default_port && port != strchr(text, ':'))) {
		host_end = text + strlen(text);
		port = NULL;
	}

	*ret = (struct net_endpoint){ .port = default_port, .vsock = vsock };
	if (host_end == host || host_end - host >= NET_HOST_BYTES || (!port && !default_port))
		return error_new(INVALID, "'%s' is not %s", text, form);
	if (port && (!net_parse_number(port + 1, vsock ? UINT32_MAX : UINT16_MAX, &ret->port) ||
		     !ret->port))
		return error_new(INVALID, "'%s' is not a port number", port + 1);
	memcpy(ret->host, host, host_end - host);
	return NULL;
}

struct tcmd_error *net_resolve(const struct net_endpoint *endpoint, struct net_addresses *ret)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;

	*ret = (struct net_addresses){};
	if (endpoint->vsock) {
		struct sockaddr_vm *vsock = &ret->items[ret->count++].vsock;

		*vsock = (struct sockaddr_vm){ .svm_family = AF_VSOCK, .svm_port = endpoint->port };
		if (!net_parse_number(endpoint->host, UINT32_MAX, &vsock->svm_cid))
			return error_new(INVALID, "'%s' is not a vsock CID", endpoint->host);
		return NULL;
	}

	int code = getaddrinfo(endpoint->host, NULL, &hints, &found);

	if (code)
		return error_new(NOT_FOUND, "cannot find the host '%s': %s", endpoint->host,
				 gai_strerror(code));
	for (struct addrinfo *each = found; each && ret->count < ARRAY_SIZE(ret->items);
	     each = each->ai_next) {
		struct net_address address = {};

		memcpy(&address, each->ai_addr, MIN(each->ai_addrlen, sizeof(address)));
		net_address_unmap(&address);
		ret->items[ret->count++] = net_address_with_port(&address, endpoint->port);
	}
	freeaddrinfo(found);
	return NULL;
}

void net_address_unmap(struct net_address *address)
{
	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
		return;

	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = address->v6.sin6_port };

	memcpy(&v4.sin_addr, address->v6.sin6_addr.s6_addr + V4_IN_V6_OFFSET, sizeof(v4.sin_addr));
	*address = (struct net_address){ .v4 = v4 };
}

socklen_t net_address_bytes(const struct net_address *address)
{
	switch (address->any.sa_family) {
	case AF_INET:
		return sizeof(address->v4);
	case AF_INET6:
		return sizeof(address->v6);
	default:
		return sizeof(address->vsock);
	}
}

uint32_t net_address_port(const struct net_address *address)
{
	switch (address->any.sa_family) {
	case AF_INET:
		return ntohs(address->v4.sin_port);
	case AF_INET6:
		return ntohs(address->v6.sin6_port);
	default:
		return address->vsock.svm_port;
	}
}

struct net_address net_address_with_port(const struct net_address *address, uint32_t port)
{
	struct net_address result = *address;

	if (address->any.sa_family == AF_INET)
		result.v4.sin_port = htons(port);
	else if (address->any.sa_family == AF_INET6)
		result.v6.sin6_port = htons(port);
	else
		result.vsock.svm_port = port;
	return result;
}

static const uint8_t *host_part(const struct net_address *address, unsigned int *bits)
{
	switch (address->any.sa_family) {
	case AF_INET:
		*bits = sizeof(address->v4.sin_addr) * CHAR_BIT;
		return (const uint8_t *)&address->v4.sin_addr;
	case AF_INET6:
		*bits = sizeof(address->v6.sin6_addr) * CHAR_BIT;
		return address->v6.sin6_addr.s6_addr;
	default:
		*bits = sizeof(address->vsock.svm_cid) * CHAR_BIT;
		return (const uint8_t *)&address->vsock.svm_cid;
	}
}

unsigned int net_address_bits(const struct net_address *address)
{
	unsigned int bits;

	host_part(address, &bits);
	return bits;
}

bool net_address_same_prefix(const struct net_address *a, const struct net_address *b,
			     unsigned int prefix_bits)
{
	unsigned int bits;
	const uint8_t *left = host_part(a, &bits), *right = host_part(b, &bits);

	if (a->any.sa_family != b->any.sa_family)
		return false;
	for (unsigned int bit = 0; bit < MIN(bits, prefix_bits); bit++) {
		if ((left[bit / CHAR_BIT] ^ right[bit / CHAR_BIT]) & (0x80 >> bit % CHAR_BIT))
			return false;
	}
	return true;
}

bool net_address_same_host(const struct net_address *a, const struct net_address *b)
{
	return net_address_same_prefix(a, b, UINT_MAX);
}

bool net_address_is_loopback(const struct net_address *address)
{
	if (address->any.sa_family == AF_INET)
		return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

void net_address_host(const struct net_address *address, char ret[NET_HOST_BYTES])
{
	if (address->any.sa_family == AF_VSOCK)
		snprintf(ret, NET_HOST_BYTES, "%u", address->vsock.svm_cid);
	else if (getnameinfo(&address->any, net_address_bytes(address), ret, NET_HOST_BYTES, NULL,
			     0, NI_NUMERICHOST))
		snprintf(ret, NET_HOST_BYTES, "ADDRESS");
}

void net_address_name(const struct net_address *address, bool numeric, char ret[NET_NAME_BYTES])
{
	/* Short enough to leave room for the rest of a file name. */
	char host[128] = "unknown";
	socklen_t bytes = net_address_bytes(address);

	if (address->any.sa_family == AF_VSOCK)
		snprintf(host, sizeof(host), "V%u", address->vsock.svm_cid);
	else if (numeric || getnameinfo(&address->any, bytes, host, sizeof(host), NULL, 0, 0))
		getnameinfo(&address->any, bytes, host, sizeof(host), NULL, 0, NI_NUMERICHOST);

	for (char *at = host; *at; at++) {
		if (!isalnum((unsigned char)*at) && !strchr(".-:", *at))
			*at = '_';
	}
	snprintf(ret, NET_NAME_BYTES, "%s:%u", host, net_address_port(address));
}
