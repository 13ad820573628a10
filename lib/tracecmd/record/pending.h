/* SPDX-License-Identifier: MIT */
/* Links and speculation are not built yet. */
#include <tracereel/speculation.h>

#include "net/link.h"

#define net_link_has_destination(link) false
#define net_link_open_sink(...) error_new(UNSUPPORTED, "no network support")
#define net_link_start(...) NULL
#define net_link_stop(...) NULL
