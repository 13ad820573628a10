#!/usr/bin/env -S trace-cmd script
-- The way of each packet from sendto() down to the driver. Sends that never get there stay silent.
--   send-path.lua [-F -- COMMAND...]

local STEPS = { "udp_sendmsg", "tcp_sendmsg", "ip_output", "__dev_queue_xmit" }
local took = trace.hist("nanoseconds from sendto() to the driver")

trace.on("sys_enter_sendto", function(ev)
  ev.self.send = { ts = ev.ts, "sendto" }
end)

local function step(ev, name)
  local send = ev.context == "thread" and ev.self.send
  if send then
    send[#send + 1] = name
  end
  return send
end

for _, name in ipairs(STEPS) do
  trace.on("kprobe:" .. name .. ":entry", function(ev)
    step(ev, name)
  end)
end

trace.on("net_dev_start_xmit", function(ev)
  local send = step(ev, ev.fields.name)
  if send then
    printf("%s-%d %s (%d bytes)\n", ev.comm, ev.pid, table.concat(send, " -> "), ev.len)
    took(ev.ts - send.ts)
    ev.self.send = nil
  end
end)

trace.on("sys_exit_sendto", function(ev)
  ev.self.send = nil
end)
