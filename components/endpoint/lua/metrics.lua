-- The page that Prometheus and the autoscaler read.
local policy = require("policy")
local limits = require("limits")

local metrics = {}

local counters = { tandem_requests_total = {}, tandem_prompt_tokens_total = {}, tandem_completion_tokens_total = {} }
--- By model: its requests that are open, and when the last one ended.
local open, endedAt = {}, {}

local function add(counter, labels, amount)
  counters[counter][labels] = (counters[counter][labels] or 0) + amount
end

function metrics.open(txn)
  local model = txn:get_var("txn.model")
  open[model] = (open[model] or 0) + 1
  txn:set_var("txn.open", true)
end

function metrics.close(txn, prompt, completion)
  local model = txn:get_var("txn.model")
  if txn:get_var("txn.open") then open[model], endedAt[model] = open[model] - 1, limits.now() end
  local labels = ('team="%s",model="%s",graph="%s"'):format(
    txn:get_var("txn.team"),
    model and policy.models[model].label or "",
    txn:get_var("txn.graph") or ""
  )
  add("tandem_requests_total", ('%s,status="%s"'):format(labels, txn:get_var("txn.status")), 1)
  add("tandem_prompt_tokens_total", labels, prompt)
  add("tandem_completion_tokens_total", labels, completion)
end

--- 1 while a graph that can sleep has a request, and for long enough after one that the autoscaler sees it.
local function wanted(names)
  for _, name in ipairs(names) do
    if (open[name] or 0) > 0 or limits.now() - (endedAt[name] or 0) < policy.rememberSeconds then return 1 end
  end
  return 0
end

function metrics.serve(applet)
  local lines = {}
  local function family(name, kind, series)
    if next(series) then lines[#lines + 1] = ("# TYPE %s %s\n"):format(name, kind) end
    for labels, value in pairs(series) do lines[#lines + 1] = ("%s{%s} %d\n"):format(name, labels, value) end
  end
  local graphs, teams = {}, {}
  for graph, names in pairs(policy.sleepers) do graphs[('graph="%s"'):format(graph)] = wanted(names) end
  for team, tokens in pairs(limits.tokensToday()) do teams[('team="%s"'):format(team)] = tokens end
  family("tandem_graph_wanted", "gauge", graphs)
  family("tandem_tokens_today", "gauge", teams)
  for name, series in pairs(applet.path == "/metrics" and counters or {}) do family(name, "counter", series) end
  local page = table.concat(lines)
  applet:set_status(200)
  applet:add_header("content-type", "text/plain; version=0.0.4")
  applet:add_header("content-length", #page)
  applet:start_response()
  applet:send(page)
end

--- Starts the day's counts where a running replica has them, so that a change of settings gives no team a new day.
function metrics.takeOver()
  local address = core.backends.replicas.servers.any:get_addr()
  local answer = address and core.httpclient():get({ url = ("http://%s/gauges"):format(address), timeout = 1000 })
  for team, tokens in (answer and answer.body or ""):gmatch('tandem_tokens_today{team="([^"]+)"} (%d+)') do
    limits.countTokens(team, math.tointeger(tonumber(tokens)))
  end
end

return metrics
