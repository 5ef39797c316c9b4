-- This replica's share of each team's limits, and of its own memory.
local policy = require("policy")

local limits = {}
local secondsPerDay = 86400

function limits.now()
  local time = core.now()
  return time.sec + time.usec / 1e6
end

--- By team: the times of its latest requests, as a ring whose next place holds the oldest.
local rings = {}

function limits.countRequest(name, team)
  if not team.requestsPerMinute then return end
  local ring = rings[name] or { next = 1 }
  ring[ring.next], ring.next, rings[name] = limits.now(), ring.next % team.requestsPerMinute + 1, ring
end

local day, spent = 0, {}

--- The tokens that each team has used since midnight, in UTC.
function limits.tokensToday()
  local today = core.now().sec // secondsPerDay
  if today ~= day then day, spent = today, {} end
  return spent
end

function limits.countTokens(name, tokens)
  local today = limits.tokensToday()
  today[name] = (today[name] or 0) + tokens
end

--- The refusal that a team's next request gets, if any, and the seconds until it would not.
function limits.exceeded(name, team, open)
  if team.tokensPerDay and (limits.tokensToday()[name] or 0) >= team.tokensPerDay then
    return "tokensSpent", secondsPerDay - limits.now() % secondsPerDay
  end
  local oldest = rings[name] and rings[name][rings[name].next]
  if oldest and limits.now() < oldest + 60 then return "tooFrequent", oldest + 60 - limits.now() end
  if team.concurrentRequests and open > team.concurrentRequests then return "tooMany", 1 end
end

local held, allHeld = {}, 0

--- Whether a body fits beside those in memory. One team gets half of the room, and a small body needs none.
function limits.hasRoom(name, bytes)
  return bytes <= policy.smallBody
    or (allHeld + bytes <= policy.bodyRoom and (held[name] or 0) + bytes <= policy.bodyRoom // 2)
end

function limits.holdBytes(name, bytes)
  held[name], allHeld = (held[name] or 0) + bytes, allHeld + bytes
end

return limits
