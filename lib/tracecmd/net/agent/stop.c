// SPDX-License-Identifier: MIT
/* Ending a request's recording, from any thread. */
#include "net/agent/state.h"

void net_request_stop_locked(struct net_request *request)
{
	request->stopping = true;
	if (request->stop)
		request->stop(request->context);
}

void net_request_stop(void *argument)
{
	struct net_request *request = argument;

	pthread_mutex_lock(&request->agent->lock);
	net_request_stop_locked(request);
	pthread_mutex_unlock(&request->agent->lock);
}

void net_request_on_stop(struct net_request *request, void (*stop)(void *context), void *context)
{
	pthread_mutex_lock(&request->agent->lock);
	request->stop = stop;
	request->context = context;
	if (request->stopping || !stop)
		net_request_stop_locked(request);
	pthread_mutex_unlock(&request->agent->lock);
}
