-- What the endpoint answers by itself, in the shapes of OpenAI's API.
local policy = require("policy")

local answers = {}

local function send(txn, status, body, retrySeconds)
  local headers = { ["content-type"] = { "application/json" } }
  if retrySeconds then headers["retry-after"] = { ("%d"):format(math.max(1, math.ceil(retrySeconds))) } end
  -- A Lua service would abort HAProxy on a request in a large buffer.
  txn:done({ status = status, headers = headers, body = body })
end

function answers.refuse(txn, reason, retrySeconds)
  send(txn, policy.refusals[reason].status, policy.refusals[reason].body, retrySeconds)
end

function answers.describeModel(txn, name)
  send(txn, 200, policy.models[name].entry)
end

function answers.listModels(txn, names)
  local entries = {}
  for name in pairs(names) do entries[#entries + 1] = policy.models[name].entry end
  table.sort(entries)
  send(txn, 200, '{"object":"list","data":[' .. table.concat(entries, ",") .. "]}")
end

return answers
