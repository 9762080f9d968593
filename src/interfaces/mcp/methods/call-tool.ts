import { randomUUID } from 'node:crypto'
import type { BuiltInReply } from '../../../core/catalog/built-in.ts'
import { findBuiltIn } from '../../../core/catalog/built-ins.ts'
import { resolveTool, toolsetOptions } from '../../../core/catalog/resolve.ts'
import { callTool } from '../../../core/gate/call.ts'
import type { NextRound, Reply, Round, ToolCall } from '../../../core/gate/reply.ts'
import { resume } from '../../../core/gate/resume.ts'
import type { Tool } from '../../../core/registry/registry.ts'
import { memberAt } from '../../../platform/json/raw.ts'
import { isJsonObject, type JsonObject } from '../../../platform/json/value.ts'
import { eraOf, invocationKey, type Answer } from '../answer.ts'
import { opensLinks } from '../capabilities.ts'
import { converse, type Next, type Question } from '../converse.ts'
import { nameTool } from '../observe.ts'
import { invalidParam, textParam, type McpRequest } from '../request.ts'
import { bindArguments } from '../transport/bind.ts'
import { metaOf } from '../transport/receive.ts'
import { createTask, declaresTasks } from './tasks.ts'
import { isUnderWay, refusalResult, toolResult } from './tool-result.ts'

const invocationIdKey = 'countersign/invocationId'
const reviewKey = 'countersign_review'
/** The official client gives up at its tenth round, and the plain answer must reach it first. */
const waitingRounds = 8

/** A client's round of waiting for a reviewer. */
interface Wait {
  waitFor: string
  rounds: number
}

export async function toolsCall(request: McpRequest): Promise<Answer> {
  try {
    const call = callOf(request)
    return await converse<Round | Wait>(request, (next) => step(request, call, next))
  } catch (error) {
    return refusalResult(eraOf(request), error)
  }
}

async function step(
  request: McpRequest,
  call: ToolCall,
  next: Next<Round | Wait> | undefined,
): Promise<Answer | Question<Round | Wait>> {
  const { front, access, route, channel } = request
  if (next?.round && 'waitFor' in next.round) {
    // Accepting the link approves nothing. Declining it only says that nobody means to wait.
    const review = next.responses?.[reviewKey]
    const declined = isJsonObject(review) && review.action !== 'accept'
    const { waitFor } = next.round
    const reply = await front.core.admission.admit(access, undefined, () =>
      resume(front.core, access, waitFor, channel, declined ? { waitMs: 0 } : {}),
    )
    return view(request, reply, declined ? waitingRounds : next.round.rounds)
  }

  const name = textParam(request.params, 'name')
  const thisRound = next ? { ...call, next: nextRound(next as Next<Round>) } : call
  const builtIn = findBuiltIn(access, name, route)
  let reply: BuiltInReply
  if (builtIn) {
    nameTool(request, name)
    reply = await builtIn.call({ core: front.core, access, call: thisRound, channel })
  } else {
    let tool: Tool
    try {
      tool = resolveTool(access, name, route)
    } catch (error) {
      // Guessing at names counts against the rate like any other call.
      return front.core.admission.admit(access, undefined, () => Promise.reject(error as Error))
    }
    nameTool(request, name)
    const mirrored = tool.paramHeaders.client
    if (mirrored.length > 0 && !request.session)
      bindArguments(mirrored, call.arguments.value, request.headers)
    reply = await callTool(front.core, access, tool, thisRound, channel)
  }
  if (!isUnderWay(reply)) return view(request, reply, 0)
  if (!standsForTool(name, builtIn)) return view(request, reply, waitingRounds)
  const byHandle = call.handle && !('noHandle' in reply)
  return byHandle ? createTask(request, reply.invocation.id) : view(request, reply, 0)
}

/** Answers that come before any question belong to no claim, so the gate passes them on only with a read. */
function nextRound({ round, responses }: Next<Round>): NextRound {
  return { round: round ?? { invocationId: randomUUID(), continuation: undefined }, responses }
}

/** `rounds` is how many this client has already spent waiting. */
function view(request: McpRequest, reply: BuiltInReply, rounds: number): Answer | Question<Round | Wait> {
  if (reply.kind === 'input_required') {
    const meta = { [invocationKey]: reply.invocation }
    return { kind: 'question', requests: reply.requests, round: reply.round, meta }
  }
  const waits = isUnderWay(reply) && !request.session && opensLinks(request.channel.capabilities)
  if (!waits || rounds >= waitingRounds) return toolResult(eraOf(request), reply)
  return {
    kind: 'question',
    requests: rounds === 0 ? reviewLink(reply) : undefined,
    round: { waitFor: reply.invocation.id, rounds: rounds + 1 },
    meta: { [invocationKey]: reply.invocation },
  }
}

function reviewLink({ invocation }: Reply): JsonObject | undefined {
  if (invocation.state !== 'held' || !invocation.review_url) return undefined
  const message = 'This call is held until a reviewer approves it. Open the link to review it.'
  return {
    [reviewKey]: {
      method: 'elicitation/create',
      params: { mode: 'url', message, url: invocation.review_url },
    },
  }
}

/** The other built-ins are the plain view itself, and always answer in words. */
function standsForTool(name: string, builtIn: object | undefined): boolean {
  return !builtIn || name === 'call_tool' || name === 'task_run'
}

function callOf(request: McpRequest): ToolCall {
  const call: ToolCall = { arguments: argumentsOf(request) }
  const invocationId = metaOf(request.params)[invocationIdKey]
  if (typeof invocationId === 'string') call.invocationId = invocationId
  else if (invocationId !== undefined) throw invalidParam(invocationIdKey, 'a UUID')
  if (declaresTasks(request) && toolsetOptions(request.access).taskHandles) call.handle = true
  return call
}

/** The arguments in the caller's own bytes, which are what is hashed, reviewed and sent. */
export function argumentsOf({ params, body }: McpRequest): ToolCall['arguments'] {
  const value = params.arguments ?? null
  if (value === null) return { text: '{}', value: {} }
  if (!isJsonObject(value)) throw invalidParam('arguments', 'an object')
  const text = memberAt(body, 'params', 'arguments') as Buffer
  return { text: text.toString(), value }
}
