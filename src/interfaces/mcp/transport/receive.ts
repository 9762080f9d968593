import type { IncomingMessage } from 'node:http'
import { discard } from '../../../platform/body.ts'
import { parseJson } from '../../../platform/json/parse.ts'
import { stringifyJson } from '../../../platform/json/stringify.ts'
import { ExactNumber, isJsonObject, type Json, type JsonObject } from '../../../platform/json/value.ts'
import { Refusal } from '../../../platform/refusals.ts'
import { invalidParam } from '../request.ts'
import type { Responder } from './respond.ts'

export type Message = { body: Buffer } & (
  | { kind: 'request'; id: Json; method: string; params: JsonObject }
  | { kind: 'notification'; method: string; params: JsonObject }
  | { kind: 'response'; id: Json }
)

const jsonType = /^application\/json\s*(?:;|$)/i

/** `onSize` hears how much has arrived, and may refuse the rest. */
export function readBody(
  incoming: IncomingMessage,
  limit: number,
  onSize: (size: number) => void,
): Promise<Buffer> {
  const {
    'content-type': type = '',
    'content-encoding': encoding,
    'content-length': length,
  } = incoming.headers
  if (!jsonType.test(type)) {
    throw new Refusal('unsupported_media_type', 'The Content-Type must be application/json.')
  }
  if (encoding !== undefined && encoding !== 'identity') {
    throw new Refusal('unsupported_media_type', 'The body must not have a Content-Encoding.')
  }
  if (Number(length) > limit) throw tooLarge(limit)
  if (incoming.destroyed) throw cutShort()

  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = []
    let size = 0
    incoming.on('data', (chunk: Buffer) => {
      size += chunk.length
      try {
        if (size > limit) throw tooLarge(limit)
        onSize(size)
        chunks.push(chunk)
      } catch (refusal) {
        for (const unwanted of [...chunks.splice(0), chunk]) discard(unwanted)
        incoming.removeAllListeners('data').pause()
        reject(refusal)
      }
    })
    incoming.on('end', () =>
      resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks.splice(0))),
    )
    incoming.on('error', () => reject(cutShort()))
  })
}

/** The responder learns the id as soon as there is one, so that even a refusal of the message carries it. */
export function readMessage(body: Buffer, maxDepth: number, responder: Pick<Responder, 'id'>): Message {
  const message = parseJson(body, maxDepth)
  if (Array.isArray(message)) throw invalid('Batches are not supported: send one message a request.')
  if (!isJsonObject(message)) throw invalid('The body must be a JSON-RPC message, which is an object.')

  const { jsonrpc, id, method, params = {} } = message
  if (isId(id) && method !== undefined) responder.id = stringifyJson(id)
  if (jsonrpc !== '2.0') throw invalid('The member "jsonrpc" must be "2.0".')
  if (id !== undefined && !isId(id)) throw invalid('The member "id" must be a string or a number.')
  if (method === undefined && id !== undefined && ('result' in message || 'error' in message)) {
    return { kind: 'response', id, body }
  }
  if (typeof method !== 'string') throw invalid('The member "method" must be a string.')
  if (!isJsonObject(params)) throw invalid('The member "params" must be an object.')
  if (params._meta !== undefined && !isJsonObject(params._meta)) throw invalidParam('_meta', 'an object')
  return id === undefined
    ? { kind: 'notification', method, params, body }
    : { kind: 'request', id, method, params, body }
}

export function isId(value: Json | undefined): value is string | number | ExactNumber {
  return typeof value === 'number' || typeof value === 'string' || value instanceof ExactNumber
}

export function metaOf(params: JsonObject): JsonObject {
  return (params._meta as JsonObject | undefined) ?? {}
}

function invalid(detail: string): Refusal {
  return new Refusal('invalid_request', detail)
}

function cutShort(): Refusal {
  return invalid('The connection closed before the body was complete.')
}

function tooLarge(limit: number): Refusal {
  return new Refusal('too_large', `The request is larger than the limit request_bytes (${limit}).`)
}
