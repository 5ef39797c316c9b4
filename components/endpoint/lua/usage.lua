-- Counts tokens. A stream reports them only when asked, so the request is made to ask, and the client is spared the answer.
local limits = require("limits")
local metrics = require("metrics")

local usage = {}

local asking = '{"include_usage":true}'
-- Longer than any usage object, and than the event that holds nothing else.
local longestUsage = 1024

--- Notes the edit that makes a streamed request ask for its usage, unless it does.
function usage.ask(txn, body, request)
  local options = request.options
  local _, mentions = (options and options.text or ""):gsub("[\\_]u", "")
  if options and mentions == 1 and options.text:find('^{[^{]*"include_usage"%s*:%s*true') then return end
  local text = options and asking or '"stream_options":' .. asking .. ","
  local removed = options and #options.text or 0
  txn:set_var("txn.edit_at", options and options.at - 1 or request.start)
  txn:set_var("txn.edit_removes", removed)
  txn:set_var("txn.edit_adds", text)
  if txn.f:req_hdr("content-length") then txn.http:req_set_header("content-length", ("%d"):format(#body - removed + #text)) end
end

local Filter = { id = "usage", flags = filter.FLT_CFG_FL_HTX }
Filter.__index = Filter
usage.Filter = Filter

function Filter.new()
  return setmetatable({ carried = "", prompt = 0, completion = 0, events = 0 }, Filter)
end

local function releaseBody(txn)
  local bytes = txn:get_var("txn.held")
  if not bytes then return end
  limits.holdBytes(txn:get_var("txn.team"), -bytes)
  txn:unset_var("txn.held")
end

function Filter:http_headers(txn, message)
  if message:is_resp() then
    releaseBody(txn)
    self.streams = (txn.f:res_hdr("content-type") or ""):find("event-stream", 1, true) ~= nil
    self.hides = self.streams and txn:get_var("txn.edit_adds") ~= nil
  end
  if message:is_resp() or txn:get_var("txn.edit_adds") then filter.register_data_filter(self, message.channel) end
end

local function count(object, ...)
  for _, key in ipairs({ ... }) do
    local digits = object:match('"' .. key .. '":%s*(%d+)')
    if digits then return math.tointeger(tonumber(digits)) or 0 end
  end
  return 0
end

--- The largest counts win: a running total only grows, and an answer may echo a client's own object of that name.
function Filter:read(piece)
  local text = self.carried .. piece
  self.carried = ""
  for at in text:gmatch('"usage":%s*(){') do
    local object = text:sub(at, at + longestUsage):match("^%b{}")
    if object then
      self.reported = true
      self.prompt = math.max(self.prompt, count(object, "prompt_tokens", "input_tokens", "total_tokens"))
      self.completion = math.max(self.completion, count(object, "completion_tokens", "output_tokens"))
    end
  end
  if text:sub(-2) ~= "\n\n" then self.carried = text:sub(-longestUsage) end
end

local function editRequest(txn, message)
  local at, removes = txn:get_var("txn.edit_at"), txn:get_var("txn.edit_removes")
  if removes > 0 then message:remove(at, removes) end
  message:insert(txn:get_var("txn.edit_adds"), at)
end

function Filter:http_payload(txn, message)
  if not message:is_resp() then
    -- The whole body is there, as the model was read from it.
    filter.unregister_data_filter(self, message.channel)
    return editRequest(txn, message)
  end
  local piece = message:body()
  if not piece or piece == "" then return end
  -- The start of an event waits for its end, unless it is too long to be the one to hide.
  local whole = #piece
  if self.hides and piece:sub(-2) ~= "\n\n" and not message:eom() then
    local tail = piece:sub(-longestUsage)
    local rest = tail:match(".*\n\n(.*)") or (#piece < longestUsage and piece) or ""
    whole = #piece - #rest
    piece = piece:sub(1, whole)
  end
  if self.streams then self.events = self.events + select(2, piece:gsub("\n\n", "")) end
  self:read(piece)
  local empty = self.hides and self.reported and piece:find('"choices":%s*%[%]')
  if empty then
    local from = piece:sub(1, empty):match(".*\n\n()") or 1
    local _, to = piece:find("\n\n", empty, true)
    if to and piece:sub(from, from + 4) == "data:" then whole = whole - message:remove(from - 1, to - from + 1) end
  end
  return whole
end

function Filter:start_analyze(_, channel)
  self.answered = self.answered or channel:is_resp()
end

function Filter:end_analyze(txn, channel)
  -- A request may end before its answer does, or have none.
  if self.ended or (self.answered and not channel:is_resp()) then return end
  self.ended = true
  releaseBody(txn)
  -- nginx's code for a client that left before any answer.
  local status = txn.f:txn_status()
  txn:set_var("txn.status", status and status > 0 and status or 499)
  local team = txn:get_var("txn.team")
  if not team or txn:get_var("txn.gated") then return end
  -- A stream that was cut short has about a token in each event.
  local completion = self.reported and self.completion or self.events
  txn:set_var("txn.prompt", self.prompt)
  txn:set_var("txn.completion", completion)
  txn:set_var("txn.usage", self.reported and "reported" or self.events > 0 and "estimated" or "none")
  limits.countTokens(team, self.prompt + completion)
  metrics.close(txn, self.prompt, completion)
end

return usage
