/* SPDX-License-Identifier: MIT */
/* A key file holds 256 random bits as hexadecimal digits on one line. */
#ifndef NET_KEY_FILE_H
#define NET_KEY_FILE_H

#include "base/error.h"

#define NET_KEY_BYTES 32

struct tcmd_error *net_key_file_read(const char *path, const struct tcmd_observer *observer,
				     uint8_t ret[NET_KEY_BYTES]);

struct tcmd_error *net_random(void *data, size_t bytes);

#endif
