import { lendToken } from '../accounts/lend.ts'
import { requireTool } from '../catalog/resolve.ts'
import type { Core } from '../core.ts'
import type { Access } from '../identity/caller.ts'
import { advance } from './advance.ts'
import { lookEveryMs, type Alarm } from './alarms.ts'
import { findVisible, reload } from './find.ts'
import { accessUnder } from './forward.ts'
import type { Invocation } from './invocation.ts'
import { present } from './present.ts'
import type { Channel, NextRound, Reply } from './reply.ts'

/** Clients give up at 60 s. */
const answerWithinMs = 48_000
const contendedMs = 200

interface Options {
  /** How long to wait for a decision. */
  waitMs?: number
  /** The caller's answers to the question of one round. */
  next?: NextRound | undefined
}

/** Follows the owner's invocation: waits for its decision, dispatches it when it may go, and says how it stands. */
export async function resume(
  core: Core,
  access: Access,
  id: string,
  channel: Channel,
  { waitMs = answerWithinMs, next }: Options = {},
): Promise<Reply> {
  const start = performance.now()
  const signals = [channel.signal, core.dispatches.draining]
  const left = (ms: number): number =>
    signals.some((signal) => signal.aborted) ? 0 : start + Math.min(ms, answerWithinMs) - performance.now()

  using teardown = new DisposableStack()
  let alarm: Alarm | undefined
  let invocation: Invocation | undefined
  for (;;) {
    access = accessUnder(await core.tenants.get(access.tenant.id), access)
    invocation = await (invocation ? reload(core, invocation) : findVisible(core, access, { id }))
    if (!alarm && invocation.delivered && invocation.round > 0) core.metrics.replays.add(1)
    const ready = isReady(invocation, next)
    const undecided = invocation.state === 'held'
    const lent = (ready || undecided) && (await lendToken(core, access, invocation))
    const going = ready || undecided || invocation.state === 'reserved'
    if (!going || left(undecided ? waitMs : Infinity) <= 0)
      return await present(core, access, invocation, channel)

    // A lent token is kept fresh for the worker that may dispatch.
    let pause = Math.min(left(undecided ? waitMs : Infinity), lent ? lookEveryMs : Infinity)
    if (undecided)
      pause = Math.min(pause, Math.max(invocation.expires_at.getTime() - Date.now(), contendedMs))
    if (ready) {
      requireTool(access, invocation.tool)
      const reply = await advanceWithin(left(Infinity), core, invocation, channel, next)
      if (reply && reply.kind !== 'objection') return reply
      pause = reply?.verdict === 'busy' || reply?.verdict === 'spent' ? contendedMs : 0
    }
    alarm ??= teardown.use(await core.alarms.set(invocation, channel.signal, () => isRefused(core, access)))
    await alarm.sleep(pause)
  }
}

function isRefused(core: Core, access: Access): boolean {
  const tenant = core.tenants.peek(access.tenant.id)
  if (!tenant) return true
  try {
    if (tenant !== access.tenant) accessUnder(tenant, access)
    return false
  } catch {
    return true
  }
}

function isReady({ state, round, dispatcher }: Invocation, next: NextRound | undefined): boolean {
  if (dispatcher === 'action') return false
  if (state === 'approved') return dispatcher !== 'executor'
  return state === 'awaiting_input' && next?.round.number === round
}

/** Nothing, when time runs out first. The dispatch goes on, and its result is kept for the next resume. */
async function advanceWithin(
  ms: number,
  core: Core,
  invocation: Invocation,
  channel: Channel,
  next: NextRound | undefined,
): Promise<Awaited<ReturnType<typeof advance>> | undefined> {
  let inTime = true
  let timer: NodeJS.Timeout | undefined
  const awaited = (): boolean => inTime && !channel.signal.aborted
  const { onMessage } = channel
  try {
    return await Promise.race([
      advance(core, invocation, {
        channel: {
          ...channel,
          onMessage: onMessage && ((message) => awaited() && onMessage(message)),
        },
        responses: next?.responses,
        awaited,
      }),
      new Promise<undefined>((resolve) => (timer = setTimeout(resolve, ms, undefined))),
    ])
  } finally {
    inTime = false
    clearTimeout(timer)
  }
}
