/* SPDX-License-Identifier: MIT */
/* The FIFOs that carry a guest's pages over virtio-serial, one for each CPU. */
#ifndef NET_VM_FIFOS_H
#define NET_VM_FIFOS_H

#include "base/error.h"

/* These return a non-blocking descriptor, or -1. */
int net_fifo_open_in_guest(uint32_t cpu);
/* What an earlier recording left in the FIFO is thrown away. */
int net_fifo_open_on_host(const char *guest, uint32_t cpu);

#endif
