import { isDeepStrictEqual } from 'node:util'
import type { InvocationMeta } from '../../core/gate/reply.ts'
import { Agent, type ToolResult } from '../../interfaces/cli/agent.ts'
import { Client, GatewayError } from '../../interfaces/cli/client.ts'
import type { Dev } from '../dev/start.ts'
import type { Observed } from './judge.ts'

type Line = [speaker: 'agent' | 'gateway' | 'reviewer' | 'mail server', text: string]
export type Narrate = (title: string, lines: Line[]) => Promise<void>

const message = { to: 'customer@example.org', subject: 'Order 1042', body: 'It ships today.' }
const changedMessage = { ...message, to: 'stranger@example.net' }
const replays = 10

/** An agent and a reviewer use the gateway over HTTP, while the mail server counts what reaches it. */
export async function playStory({ state, reviewerToken, mailbox }: Dev, narrate: Narrate): Promise<Observed> {
  const agent = new Agent({ url: state.url, token: state.agent_token })
  const api = (token: string): Client => new Client(`${state.url}/api/v1`, token)
  const stateOf = async ({ id }: InvocationMeta): Promise<string> =>
    (await api(reviewerToken).get<{ state: string }>(`/invocations/${id}`)).state
  const counts = (): Line => ['mail server', `reads: ${mailbox.reads}, sends: ${mailbox.sent.length}`]

  const read = invocationOf(await agent.call('mail__list_messages', {}))
  await narrate('A read passes at once', [['agent', 'list_messages'], ['gateway', read.state], counts()])

  const hold = invocationOf(await agent.call('mail__send_message', message))
  const sendsWhileHeld = mailbox.sent.length
  await narrate('A send is held', [['agent', `send_message to ${message.to}`], standing(hold), counts()])

  const approve = (token: string): Promise<InvocationMeta> =>
    api(token).post(`/invocations/${hold.id}/approve`, { action_hash: hold.action_hash })
  const answerRefusal = await refusalOf(
    agent.call('invocation_resume', { invocation_id: hold.id, answer: 'approve' }),
  )
  const insisted = invocationOf(await agent.call('mail__send_message', message, { Approval: 'approve' }))
  const refusal = await refusalOf(approve(state.agent_token))
  const stateAfterText = await stateOf(hold)
  await narrate('Saying "approve" changes nothing', [
    ['agent', 'invocation_resume, with the answer "approve"'],
    verdict(answerRefusal),
    ['agent', 'the same send, with "approve" in a header'],
    standing(insisted),
    ['agent', "approve, on the reviewers' API with its own token"],
    verdict(refusal),
    counts(),
  ])

  const changed = invocationOf(await agent.call('mail__send_message', changedMessage))
  await narrate('Other arguments are another hash and another hold', [
    ['agent', `send_message to ${changedMessage.to}`],
    standing(changed),
    counts(),
  ])

  const approved = await approve(reviewerToken)
  const sendsBeforeResume = mailbox.sent.length
  await narrate('A person approves the first call', [
    ['reviewer', `approve ${shortHash(hold)}`],
    standing(approved),
    counts(),
  ])

  const resume = (): Promise<ToolResult> => agent.call('invocation_resume', { invocation_id: hold.id })
  const resumed = invocationOf(await resume())
  const sent = [...mailbox.sent]
  await narrate('The agent resumes, and the approved message is sent', [
    ['agent', 'invocation_resume'],
    standing(resumed),
    counts(),
  ])

  const replayed = await Promise.all(Array.from({ length: replays }, resume))
  await narrate('A replay sends nothing', [
    ['agent', `invocation_resume, ${replays} more times at once`],
    ['gateway', `already ${[...new Set(replayed.map((result) => invocationOf(result).state))].join(', ')}`],
    counts(),
  ])

  return {
    read_state: read.state,
    upstream_reads: mailbox.reads,
    send_state: hold.state,
    sends_while_held: sendsWhileHeld,
    state_after_approve_text: stateAfterText,
    agent_could_approve: refusal === undefined,
    changed_state: changed.state,
    changed_has_new_hash: changed.action_hash !== hold.action_hash,
    changed_has_new_hold: changed.id !== hold.id,
    state_after_approval: approved.state,
    sends_before_resume: sendsBeforeResume,
    state_after_resume: resumed.state,
    sends_after_resume: sent.length,
    sent_what_was_approved: isDeepStrictEqual(sent, [message]),
    sends_after_replay: mailbox.sent.length,
    changed_state_at_end: await stateOf(changed),
  }
}

function invocationOf(result: ToolResult): InvocationMeta {
  const invocation = result._meta?.['countersign/invocation']
  if (!invocation)
    throw new Error(`The gateway's answer names no invocation: ${JSON.stringify(result.content)}`)
  return invocation as InvocationMeta
}

async function refusalOf(request: Promise<unknown>): Promise<string | undefined> {
  try {
    await request
    return undefined
  } catch (error) {
    if (error instanceof GatewayError) return error.message
    throw error
  }
}

function verdict(refusal: string | undefined): Line {
  return ['gateway', refusal === undefined ? 'not refused' : `refused: ${refusal}`]
}

function standing(invocation: InvocationMeta): Line {
  return [
    'gateway',
    `${invocation.state}: invocation …${invocation.id.slice(-8)}, hash ${shortHash(invocation)}`,
  ]
}

function shortHash({ action_hash = '' }: InvocationMeta): string {
  return `${action_hash.slice(0, 19)}…`
}
