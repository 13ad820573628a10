-- SPDX-License-Identifier: MIT
-- The part of the table "trace" that is written in Lua. It returns the hooks that run.c calls.

local trace = ...
local register, set_next_tick, flag_table = trace.register, trace.set_next_tick, trace.flag_table
trace.register, trace.set_next_tick, trace.flag_table = nil, nil, nil

local function printf(format, ...)
  io.stdout:write(string.format(format, ...))
end

_G.trace, _G.printf = trace, printf
trace.printf = printf
-- The process must end through trace-cmd, which restores the kernel.
os.exit = trace.exit

local function expect(value, wanted, what)
  if type(value) ~= wanted then
    error(("%s must be a %s, not %s"):format(what, wanted, type(value)), 0)
  end
  return value
end

-- Handlers

local OPTIONS = { filter = true, stack = true, ustack = true }

function trace.on(name, options, handler)
  if handler == nil then
    options, handler = {}, options
  end
  for key in pairs(expect(options, "table", "the options")) do
    if not OPTIONS[key] then
      error(("unknown option '%s'; there are filter, stack and ustack"):format(key), 0)
    end
  end
  expect(handler, "function", "a handler")
  for _, each in ipairs(type(name) == "table" and name or { name or false }) do
    register(expect(each, "string", "an event's name"), handler,
      options.filter, options.stack, options.ustack)
  end
end

local starters, finishers, loss_handlers, ticks = {}, {}, {}, {}

local function collector(list)
  return function(handler)
    list[#list + 1] = expect(handler, "function", "a handler")
  end
end

trace.start, trace.finish = collector(starters), collector(finishers)
trace.lost = collector(loss_handlers)

local function earliest_tick()
  local first = ticks[1]
  for _, tick in ipairs(ticks) do
    if tick.due < first.due then
      first = tick
    end
  end
  return first
end

function trace.tick(interval, handler)
  local period = trace.duration(math.type(interval) == "float" and ("%.9f"):format(interval) or interval)
  if period <= 0 or period > math.maxinteger // 4 then
    error("a tick's interval is out of range", 0)
  end
  expect(handler, "function", "a handler")
  ticks[#ticks + 1] = { period = period, due = trace.elapsed() + period, handler = handler }
  set_next_tick(earliest_tick().due)
end

-- Names

local built_in = {}

-- A list of {name, value, mask}, from a built-in table's name or from {[value] = name}.
local function entries_of(names)
  if type(names) == "string" then
    built_in[names] = built_in[names] or { flag_table(names) }
    return table.unpack(built_in[names])
  end
  local entries = {}
  for value, name in pairs(expect(names, "table", "the names")) do
    if value ~= 0 then
      entries[#entries + 1] = { name = name, value = value, mask = value }
    end
  end
  table.sort(entries, function(a, b)
    return math.ult(a.value, b.value)
  end)
  return entries
end

function trace.enum(names, value)
  if names == "errno" then
    return trace.errno(value)
  elseif type(names) == "table" then
    return names[value] or tostring(value)
  end
  for _, entry in ipairs((entries_of(names))) do
    if value & entry.mask == entry.value then
      return entry.name
    end
  end
  return tostring(value)
end

function trace.flags(names, value)
  local entries, exclusive = entries_of(names)
  if exclusive then
    return trace.enum(names, value)
  end
  local set, named = {}, 0
  for _, entry in ipairs(entries) do
    if named & entry.mask == 0 and value & entry.mask == entry.value then
      set[#set + 1], named = entry.name, named | entry.mask
    end
  end
  if value & ~named ~= 0 then
    set[#set + 1] = ("0x%x"):format(value & ~named)
  end
  return #set > 0 and table.concat(set, "|") or type(names) == "table" and names[0] or "0"
end

-- Aggregates. Each key leads one level down a tree of tables; a node keeps its row under ROW.

local ROW = {}
local BAR_WIDTH = 40
local aggregates = {}
local Aggregate = {}

local function descend(node, key, ...)
  if key == nil then
    error("an aggregate's key is nil", 0)
  elseif type(key) == "table" then
    key = table.concat(key, ";")
  end
  local child = node[key]
  if not child then
    child = {}
    node[key] = child
  end
  if select("#", ...) == 0 then
    return child
  end
  return descend(child, ...)
end

local function row_of(self, ...)
  local keys, tree = select("#", ...), self.tree
  local node = keys == 1 and tree[...] or keys == 0 and tree or descend(tree, ...)
  local row = node[ROW]
  if not row then
    row = { keys = { ... }, count = 0 }
    node[ROW] = row
    self.list[#self.list + 1] = row
  end
  row.count = row.count + 1
  self.changed = true
  return row
end

-- Bucket b holds 2^(b-1) to 2^b - 1; bucket 0 holds 0, and bucket -1 all that is below.
local function bucket_of(value)
  if value < 0 then
    return -1
  end
  local bucket, rest = 0, math.tointeger(value // 1) or math.maxinteger
  for shift = 5, 0, -1 do
    if rest >> (1 << shift) ~= 0 then
      bucket, rest = bucket + (1 << shift), rest >> (1 << shift)
    end
  end
  return bucket + rest
end

local updates = {
  sum = function(row, value)
    row.value = (row.value or 0) + value
  end,
  min = function(row, value)
    row.value = math.min(row.value or value, value)
  end,
  max = function(row, value)
    row.value = math.max(row.value or value, value)
  end,
  avg = function(row, value)
    row.total = (row.total or 0) + value
    row.value = row.total // row.count
  end,
  hist = function(row, value)
    local bucket = bucket_of(value)
    row.buckets = row.buckets or {}
    row.buckets[bucket] = (row.buckets[bucket] or 0) + 1
    row.value = row.count
  end,
}

local function new_aggregate(title, add)
  local self = { title = title, tree = {}, list = {}, add = add }
  setmetatable(self, { __index = Aggregate, __call = add })
  aggregates[#aggregates + 1] = self
  return self
end

function trace.count(title)
  return new_aggregate(title, function(self, ...)
    local row = row_of(self, ...)
    row.value = row.count
  end)
end

for kind, update in pairs(updates) do
  trace[kind] = function(title)
    return new_aggregate(title, function(self, value, ...)
      expect(value, "number", "an aggregate's value")
      update(row_of(self, ...), value)
    end)
  end
end

function Aggregate:get(...)
  local node = select("#", ...) == 0 and self.tree or descend(self.tree, ...)
  return node[ROW] and node[ROW].value
end

function Aggregate:clear()
  self.tree, self.list, self.changed = {}, {}, false
end

local function escape(bytes)
  return ("\\x%02x"):rep(#bytes):format(bytes:byte(1, -1))
end

local function key_text(key)
  local text = tostring(type(key) == "table" and table.concat(key, ";") or key):gsub("%c", escape)
  -- The C1 controls, in UTF-8 and bare.
  return (text:gsub(utf8.len(text) and "\xc2[\x80-\x9f]" or "[\x80-\xff]", escape))
end

function Aggregate:rows()
  local rows = table.move(self.list, 1, #self.list, 1, {})
  for _, row in ipairs(rows) do
    row.labels = {}
    for i, key in ipairs(row.keys) do
      row.labels[i] = key_text(key)
    end
    row.label = table.concat(row.labels, " ")
  end
  table.sort(rows, function(a, b)
    return a.value > b.value or (a.value == b.value and a.label < b.label)
  end)
  self.changed = false
  return rows
end

local function bucket_label(bucket)
  if bucket <= 1 then
    return bucket < 0 and "< 0" or tostring(bucket)
  end
  return ("%d .. %d"):format(1 << bucket - 1, (1 << bucket) - 1)
end

local function print_histogram(row)
  local low, high, tallest = math.maxinteger, -1, 0
  for bucket, count in pairs(row.buckets) do
    low, high, tallest = math.min(low, bucket), math.max(high, bucket), math.max(tallest, count)
  end
  if row.label ~= "" then
    printf("  %s\n", row.label)
  end
  for bucket = low, high do
    local count = row.buckets[bucket] or 0
    local bar = ("@"):rep((count * BAR_WIDTH + tallest - 1) // tallest)
    printf("  %26s %10d |%s\n", bucket_label(bucket), count, bar)
  end
end

local function print_table(rows)
  local widths = {}
  for _, row in ipairs(rows) do
    for i, label in ipairs(row.labels) do
      widths[i] = math.max(widths[i] or 0, math.min(#label, 60))
    end
  end
  for _, row in ipairs(rows) do
    for i, width in ipairs(widths) do
      local label = row.labels[i] or ""
      printf("  %s%s", label, (" "):rep(width - #label))
    end
    printf("  %12s\n", row.value)
  end
end

function Aggregate:print(limit)
  local rows = self:rows()
  rows = table.move(rows, 1, math.min(limit or #rows, #rows), 1, {})
  if self.title then
    printf("%s\n", self.title)
  end
  if rows[1] and rows[1].buckets then
    for _, row in ipairs(rows) do
      print_histogram(row)
    end
  else
    print_table(rows)
  end
end

-- Hooks

-- A gap in a trace brings at most this many ticks.
local MOST_TICKS = 100000
local hooks = {}

function hooks.start()
  for _, handler in ipairs(starters) do
    handler()
  end
end

function hooks.lost(cpu, count)
  for _, handler in ipairs(loss_handlers) do
    handler(cpu, count)
  end
end

function hooks.tick(now)
  local tick = earliest_tick()
  local due = tick.due
  tick.due = due + tick.period * math.max(1, (now - due) // tick.period - MOST_TICKS)
  set_next_tick(earliest_tick().due)
  tick.handler(due)
end

function hooks.finish()
  while finishers[1] do
    table.remove(finishers, 1)()
  end
  for _, aggregate in ipairs(aggregates) do
    if aggregate.changed then
      aggregate:print()
    end
  end
end

return hooks
