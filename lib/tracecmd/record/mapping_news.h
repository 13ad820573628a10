/* SPDX-License-Identifier: MIT */
/*
 * The kernel's news of forks, execs and new code mappings, from a perf event on
 * each CPU. It catches processes too brief to find in /proc.
 */
#ifndef RECORD_MAPPING_NEWS_H
#define RECORD_MAPPING_NEWS_H

#include "record/mappings.h"

struct mapping_news;

/*
 * In a pid namespace, @own_pids is given our pid for each new process, by the kernel's.
 * It is borrowed, and NULL elsewhere. Each piece of news wakes @epoll_fd.
 */
struct tcmd_error *mapping_news_open(unsigned int nr_cpus, struct map *own_pids, int epoll_fd,
				     struct mapping_news **ret);

/* These accept NULL. */
void mapping_news_close(struct mapping_news *news);

/* Passes on all that has happened since the last call. Return: how many items were lost. */
uint64_t mapping_news_drain(struct mapping_news *news, struct mappings *mappings);

#endif
