#!/usr/bin/env -S trace-cmd script
-- Samples every CPU, and prints folded stacks for a flame graph tool.
--   flame-graph.lua [HZ] -- COMMAND... | flamegraph.pl >cpu.svg

local samples = trace.count()

local function add_outermost_first(frames, stack)
  for i = #(stack or {}), 1, -1 do
    frames[#frames + 1] = stack[i]
  end
end

trace.on(("profile:hz:%s stack ustack"):format(arg[1] or 97), function(ev)
  if ev.pid ~= 0 then
    local frames = { ev.comm }
    add_outermost_first(frames, ev.ustack)
    add_outermost_first(frames, ev.stack)
    samples(frames)
  end
end)

trace.finish(function()
  for _, row in ipairs(samples:rows()) do
    printf("%s %d\n", row.label, row.value)
  end
end)
