-- The endpoint's own logic. HAProxy calls these in turn for each request: identify, reserve, admit, await.
local policy = require("policy")
local answers = require("answers")
local limits = require("limits")
local metrics = require("metrics")
local scan = require("scan")
local usage = require("usage")

local streamsUsageOnRequest = { ["/v1/chat/completions"] = true, ["/v1/completions"] = true }

--- The policy of a request's team. The gate is a team with every model and no limit.
local function teamOf(txn)
  return txn:get_var("txn.gated") and { models = policy.models } or policy.teams[txn:get_var("txn.team")]
end

local function modelsOf(team)
  return team.models or policy.models
end

--- Answers all that needs no body, so that only a team's request for a model gets a large buffer.
core.register_action("identify", { "http-req" }, function(txn)
  local team = teamOf(txn)
  if not team then return answers.refuse(txn, "noKey") end
  local path, method = txn.sf:path(), txn.sf:method()
  if policy.routes[path] then
    if method ~= "POST" then return answers.refuse(txn, "wrongMethod") end
    return txn:set_var("txn.identified", true)
  end
  local id = path:match("^/v1/models/(.+)")
  if method ~= "GET" or not (id or path == "/v1/models") then return answers.refuse(txn, "noRoute") end
  if not id then return answers.listModels(txn, modelsOf(team)) end
  id = txn.sc:url_dec(id)
  if not modelsOf(team)[id] then return answers.refuse(txn, "noModel") end
  answers.describeModel(txn, id)
end)

--- Sleeps until a condition holds, the time is up, or the client has left. Returns the condition.
local function waitFor(txn, seconds, condition)
  local deadline = limits.now() + seconds
  -- A stopping HAProxy checks no health, so it would never see a graph wake.
  while not condition() and limits.now() < deadline and not txn.f:fs_aborted() and not txn.f:stopping() do
    core.msleep(100)
  end
  return condition()
end

core.register_action("reserve", { "http-req" }, function(txn)
  local name = txn:get_var("txn.team")
  local bytes = tonumber(txn.f:req_hdr("content-length") or "") or policy.largestBody
  if bytes > policy.largestBody then return answers.refuse(txn, "tooLarge") end
  local refusal, seconds = limits.exceeded(name, teamOf(txn), txn.f:sc0_conn_cur())
  if refusal then return answers.refuse(txn, refusal, seconds) end
  if not waitFor(txn, 30, function() return limits.hasRoom(name, bytes) end) then return answers.refuse(txn, "busy", 5) end
  limits.holdBytes(name, bytes)
  txn:set_var("txn.held", bytes)
  if bytes > policy.smallBody then txn:set_var("txn.large", true) end
end)

--- An action that fails lets the request go on, so only the last line here may choose a backend.
core.register_action("admit", { "http-req" }, function(txn)
  local body = txn.sf:req_body()
  if #body < txn.f:req_body_size() or #body > policy.largestBody then return answers.refuse(txn, "tooLarge") end
  local request = scan(body)
  if not request then return answers.refuse(txn, "notJson") end
  local name, team = txn:get_var("txn.team"), teamOf(txn)
  if not modelsOf(team)[request.model] then return answers.refuse(txn, "noModel") end
  local model, path = policy.models[request.model], txn.sf:path()
  txn:set_var("txn.model", request.model)
  if not model.routes[path] then return answers.refuse(txn, "noModel") end
  -- Other requests were admitted while this one's body came.
  local refusal, seconds = limits.exceeded(name, team, 0)
  if refusal then return answers.refuse(txn, refusal, seconds) end
  limits.countRequest(name, team)
  if request.stream and streamsUsageOnRequest[path] then usage.ask(txn, body, request) end
  if not txn:get_var("txn.gated") then metrics.open(txn) end
  if model.routes[path] == "proven" then txn:set_var("txn.proven", true) end
  -- A Service spreads connections, not requests, and each replica has only its share of a limit.
  if team.spread then txn:set_var("txn.spread", true) end
  txn:set_var("txn.backend", model.backend)
  if #body > 2 ^ 20 then
    body, request = nil, nil -- luacheck: ignore
    collectgarbage()
  end
end)

--- Holds a request until a graph of its model is up: for moments, or for as long as one may take to wake.
core.register_action("await", { "http-req" }, function(txn)
  local model, gated = policy.models[txn:get_var("txn.model")], txn:get_var("txn.gated")
  local function isUp()
    return txn.f:nbsrv(gated and "graph-" .. gated or model.backend) > 0
  end
  if isUp() then return end
  if gated and policy.sleepers[gated] then return answers.refuse(txn, "asleep", 5) end
  if not waitFor(txn, model.waitSeconds, isUp) then answers.refuse(txn, "down", model.retrySeconds) end
end)

core.register_filter("usage", usage.Filter, function(filter) return filter end)
core.register_service("metrics", "http", metrics.serve)

-- A replica that has just started has yet to check its graphs, and takes the day's counts over from one that runs.
local ready = false
core.register_fetches("ready", function() return ready end)
core.register_task(function()
  pcall(metrics.takeOver)
  core.msleep(1500)
  ready = true
end)

-- A stopping HAProxy would wait for a request on each idle connection, and so hold up a destroy for minutes.
core.register_task(function()
  local quiet = 0
  while quiet < 5 do
    core.sleep(1)
    local info = core.get_info()
    quiet = info.Stopping == 1 and info.CurrStreams == 0 and quiet + 1 or 0
  end
  os.exit(0)
end)

-- HAProxy reads a certificate once, and the kubelet renews the files.
if policy.certificate then
  core.register_task(function()
    local function read(path)
      local file <close> = assert(io.open(path))
      return file:read("a")
    end
    local loaded = read(policy.certificate.crt)
    while true do
      core.sleep(10)
      local crt = read(policy.certificate.crt)
      -- The field with no name takes a whole PEM file.
      local renewed = { filename = policy.certificate.name, [""] = crt .. "\n" .. read(policy.certificate.key) }
      if crt ~= loaded then
        local taken, why = pcall(CertCache.set, renewed)
        if taken then loaded = crt else core.Warning("The renewed certificate was not taken: " .. why) end
      end
    end
  end)
end
