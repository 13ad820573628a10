/* SPDX-License-Identifier: MIT */
#ifndef OUTPUT_CALLS_SOCKET_ADDRESS_H
#define OUTPUT_CALLS_SOCKET_ADDRESS_H

#include "base/buf.h"
#include "event/field.h"

/* Appends a struct sockaddr, such as {AF_INET, 127.0.0.1:80}. One that is too short is in hex. */
void socket_address_print(struct field_span address, bool is_swapped, struct buf *out);

#endif
