import { EgressError, type EgressResponse } from '../../platform/egress/egress.ts'
import { Refusal, toRefusal } from '../../platform/refusals.ts'
import type { Credentials, Endpoint, Outcome } from '../upstream.ts'
import type { Context } from './context.ts'
import { readMessages } from './message.ts'
import { garbled, outcomeOf, outcomeOfStatus, tooLarge, tooLate } from './outcome.ts'

export type HttpEndpoint = Extract<Endpoint, { kind: 'http' }>

/** How long a message that needs no answer may take. */
export const TELL_MS = 10_000

const protocolHeaders = {
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
  'accept-encoding': 'gzip, br',
}

/** The HTTP that both transports have in common. */
export class Http {
  readonly url: URL
  readonly #context: Context
  readonly #endpoint: HttpEndpoint
  readonly #signed: Record<string, string> = { 'user-agent': 'countersign', ...protocolHeaders }

  constructor(context: Context, endpoint: HttpEndpoint) {
    this.url = new URL(endpoint.url)
    this.#context = context
    this.#endpoint = endpoint
    addHeaders(this.#signed, endpoint.headers)
  }

  /** A fresh copy of what every request carries. Nothing in it comes from a caller. */
  headers(credentials: Credentials): Record<string, string> {
    return addHeaders({ ...this.#signed }, credentials.headers)
  }

  async warm(): Promise<void> {
    try {
      await this.#context.egress.warm(this.url)
    } catch (error) {
      throw refusalOfEgress(error)
    }
  }

  /** Resolves to whether the upstream took it. */
  async tell(
    url: URL,
    headers: Record<string, string>,
    body: string | undefined,
    sendBy = Infinity,
  ): Promise<boolean> {
    try {
      const response = await this.#context.egress.request(url, {
        method: body === undefined ? 'DELETE' : 'POST',
        headers,
        body,
        timeoutMs: Math.min(this.#endpoint.timeoutMs, TELL_MS),
        maxBytes: 64 * 1024,
        mayStart: () => performance.now() <= sendBy,
      })
      discard(response)
      return isOk(response)
    } catch {
      return false
    }
  }

  /** Asks for a stream that stays open until the signal aborts. */
  get(headers: Record<string, string>, signal: AbortSignal): Promise<EgressResponse> {
    const { 'content-type': _type, ...others } = headers
    return this.#context.egress.request(this.url, {
      method: 'GET',
      // A compressor would hold events back.
      headers: { ...others, accept: 'text/event-stream', 'accept-encoding': 'identity' },
      signal,
      timeoutMs: 0,
      maxBytes: Infinity,
    })
  }

  /** Of a request that failed with no response, or in the middle of one. */
  outcomeOfFailure(error: unknown): Outcome {
    if (isTooLarge(error)) return tooLarge(this.#context.limits.result_bytes)
    if (!(error instanceof EgressError)) {
      this.#context.log.error({ err: error }, "An upstream's reply could not be handled.")
      return garbled
    }
    if (error.sent) return { kind: 'unknown', reason: error.message }
    // Had it been cancelled, the flight would have ended already.
    if (error.reason === 'aborted') return tooLate
    return { kind: 'not_sent', reason: error.message, refusal: refusalOfEgress(error) }
  }
}

function addHeaders(headers: Record<string, string>, more: Record<string, string>): Record<string, string> {
  for (const [given, value] of Object.entries(more)) {
    const name = given.toLowerCase()
    if (!Object.hasOwn(protocolHeaders, name)) headers[name] = value
  }
  return headers
}

export function isOk({ status }: EgressResponse): boolean {
  return status >= 200 && status < 300
}

export function isEventStream(response: EgressResponse): boolean {
  return isOk(response) && /^text\/event-stream/i.test(String(response.headers['content-type']))
}

/** Reading a body to its end leaves the connection fit for the next request. */
export function discard(response: EgressResponse): void {
  response.read(() => undefined).catch(() => undefined)
}

export async function outcomeOfHttpError(response: EgressResponse): Promise<Outcome> {
  const { status } = response
  if (status < 400) {
    response.cancel()
    return {
      kind: 'unknown',
      reason: `The upstream answered HTTP ${status}, and redirects are not followed. Sign its final URL.`,
    }
  }
  const [message] = readMessages(await response.bytes().catch(() => Buffer.alloc(0))) ?? []
  const outcome = message?.kind === 'response' ? outcomeOf(message, status) : undefined
  return outcome?.kind === 'error' ? outcome : outcomeOfStatus(status)
}

export function refusalOfEgress(error: unknown): Refusal {
  if (!(error instanceof EgressError)) return toRefusal(error)
  return new Refusal(error.reason === 'denied' ? 'egress_denied' : 'upstream_unreachable', error.message, {
    cause: error,
  })
}

function isTooLarge(error: unknown): boolean {
  return (
    (error instanceof EgressError && error.reason === 'too_large') ||
    (error instanceof Refusal && error.code === 'too_large')
  )
}
