#!/usr/bin/env -S trace-cmd script
-- A log of epoll calls and of work items: when, who, and the decoded flags.
--   epoll-workqueue.lua [-- COMMAND...]

local ARROWS = { start = "->", ["end"] = "<-" }

local function log(ev, what, detail)
  printf("%12.6f %16s-%-6d %s %s %s\n", ev.elapsed / 1e9, ev.comm, ev.pid,
    ARROWS[ev.span] or "  ", what, detail)
end

local function result(ret)
  return ret < 0 and trace.errno(ret) or tostring(ret)
end

trace.on("syscall:epoll_ctl(epfd, op, fd, struct epoll_event *event)", function(ev)
  if ev.span == "end" then
    return log(ev, "epoll_ctl", "= " .. result(ev.ret))
  end
  local events = ev.event and trace.flags("epoll", ev.event.events) or "none"
  log(ev, "epoll_ctl", ("%s fd=%d events=%s"):format(trace.enum("epoll_ctl", ev.op), ev.fd, events))
end)

trace.on({ "sys_*_epoll_wait", "sys_*_epoll_pwait" }, function(ev)
  log(ev, "epoll_wait", ev.span == "end" and "= " .. result(ev.ret) or "epfd=" .. ev.epfd)
end)

trace.on("workqueue_execute_*", function(ev)
  log(ev, "work", (trace.symbol(ev.fields["function"])))
end)
