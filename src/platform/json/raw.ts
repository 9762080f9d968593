import {
  COMMA,
  decodeString,
  endOfKey,
  endOfValue,
  expected,
  expectEnd,
  malformed,
  OPEN_ARRAY,
  OPEN_OBJECT,
  skipColon,
  skipSpace,
  startOfDocument,
  TO_CLOSING,
  type Visitor,
} from './scan.ts'

/** Values are JSON text, and `undefined` removes a member. */
export interface Edits {
  set?: Record<string, string | undefined>
  /** Applied only where the member is absent. */
  defaults?: Record<string, string>
  /** As `set`, for the members of `_meta`. That is created if need be, and replaced if it is not an object. */
  meta?: Record<string, string | undefined>
}

/** A member or an element: `from` and `to` reach to the punctuation on either side, `start` and `end` hold its value. */
interface Span {
  key: string
  from: number
  start: number
  end: number
  to: number
  /** The members of its value, counted from `start`, if it was entered. */
  inner: Span[] | undefined
}

/** Relayed values are never built, so this limit only bounds the scanner's own stack. */
const relayed: Visitor = { maxDepth: 10_000 }

/** What is known of the members that `membersOf` has entered, so that a result is scanned once on its way through. */
const entered = new WeakMap<Buffer, Span[]>()

/** The top-level members of an object, as views of `raw`. `enter` names one whose own members will be wanted. */
export function membersOf(raw: Buffer, enter?: string): Map<string, Buffer> {
  return membersAt(raw, spansOf(raw, OPEN_OBJECT, enter))
}

/** A member of a member, as a view of `raw`, which must have passed `parseJson`. Nothing after it is read. */
export function memberAt(raw: Buffer, ...path: string[]): Buffer | undefined {
  let at = startOfDocument(raw)
  for (const key of path) {
    if (raw[at] !== OPEN_OBJECT) return undefined
    for (;;) {
      const start = skipSpace(raw, at + 1)
      if (raw[start] === OPEN_OBJECT + TO_CLOSING) return undefined
      const end = endOfKey(raw, start)
      at = skipColon(raw, end)
      if (decodeString(raw, start, end) === key) break
      at = skipSpace(raw, endOfValue(raw, at, relayed))
      if (raw[at] !== COMMA) return undefined
    }
  }
  return raw.subarray(at, endOfValue(raw, at, relayed))
}

/** The elements of an array, as views of `raw`. */
export function elementsOf(raw: Buffer): Buffer[] {
  return spansOf(raw, OPEN_ARRAY).map(({ start, end }) => raw.subarray(start, end))
}

/** Edits that depend on the members may be given as a function, which saves scanning twice. */
type EditsFor = Edits | ((members: ReadonlyMap<string, Buffer>) => Edits)

/** Edits the top level of an object. Members keep their place and their bytes; new ones go last. */
export function splice(raw: Buffer, edits: EditsFor): Buffer {
  return Buffer.concat(splicePieces(raw, edits))
}

/** The same bytes, in pieces that are views of `raw` wherever nothing changed. */
export function splicePieces(raw: Buffer, edits: EditsFor): Buffer[] {
  const spans = spansOf(raw, OPEN_OBJECT)
  const { set = {}, defaults = {}, meta } = typeof edits === 'function' ? edits(membersAt(raw, spans)) : edits
  const changes = new Map<string, string | Buffer | undefined>(Object.entries(set))
  for (const [key, text] of Object.entries(defaults)) {
    if (!changes.has(key) && !spans.some((span) => span.key === key)) changes.set(key, text)
  }
  if (meta) {
    const span = spans.find(({ key }) => key === '_meta')
    const current = changes.has('_meta') ? changes.get('_meta') : span && raw.subarray(span.start, span.end)
    changes.set('_meta', spliceMeta(typeof current === 'string' ? Buffer.from(current) : current, meta))
  }

  const parts: (string | Buffer)[] = ['{']
  for (const { key, from, start, end, to } of spans) {
    const value = changes.get(key)
    if (!changes.delete(key)) parts.push(raw.subarray(from, to), ',')
    else if (value !== undefined) parts.push(raw.subarray(from, start), value, raw.subarray(end, to), ',')
  }
  for (const [key, value] of changes)
    if (value !== undefined) parts.push(`${JSON.stringify(key)}:`, value, ',')
  if (parts.length > 1) parts.pop()
  parts.push('}')
  return piecesOf(parts)
}

function spliceMeta(
  current: Buffer | undefined,
  set: Record<string, string | undefined>,
): Buffer | string | undefined {
  if (current && current[startOfDocument(current)] === OPEN_OBJECT) return splice(current, { set })
  let members = ''
  for (const [key, text] of Object.entries(set))
    if (text !== undefined) members += `,${JSON.stringify(key)}:${text}`
  return members ? `{${members.slice(1)}}` : current
}

function piecesOf(parts: (string | Buffer)[]): Buffer[] {
  const buffers: Buffer[] = []
  let text = ''
  for (const part of parts) {
    if (typeof part === 'string') {
      text += part
      continue
    }
    if (text) buffers.push(Buffer.from(text))
    buffers.push(part)
    text = ''
  }
  buffers.push(Buffer.from(text))
  return buffers
}

function membersAt(raw: Buffer, spans: Span[]): Map<string, Buffer> {
  const members = new Map<string, Buffer>()
  for (const { key, start, end, inner } of spans) {
    const value = raw.subarray(start, end)
    if (inner) entered.set(value, inner)
    members.set(key, value)
  }
  return members
}

function spansOf(raw: Buffer, bracket: number, enter?: string): Span[] {
  let spans = bracket === OPEN_OBJECT ? entered.get(raw) : undefined
  if (!spans) {
    const at = startOfDocument(raw)
    if (raw[at] !== bracket) throw expected(bracket === OPEN_OBJECT ? 'an object' : 'an array', raw, at)
    spans = []
    expectEnd(raw, collectSpans(raw, at, spans, enter))
  }
  if (bracket === OPEN_OBJECT) refuseDuplicates(raw, spans)
  return spans
}

function refuseDuplicates(raw: Buffer, spans: Span[]): void {
  const keys = new Set<string>()
  for (const { key, from } of spans) {
    if (keys.has(key)) throw malformed('a duplicate key', skipSpace(raw, from))
    keys.add(key)
  }
}

/** Fills `spans` from the object or array that opens at `opening`, and gives its end. */
function collectSpans(raw: Buffer, opening: number, spans: Span[], enter?: string): number {
  const bracket = raw[opening] as number
  const inside = skipSpace(raw, opening + 1)
  if (raw[inside] === bracket + TO_CLOSING) return inside + 1
  let at = opening
  do {
    const from = at + 1
    let start = skipSpace(raw, from)
    let key = ''
    if (bracket === OPEN_OBJECT) {
      const keyEnd = endOfKey(raw, start)
      key = decodeString(raw, start, keyEnd)
      start = skipColon(raw, keyEnd)
    }
    const inner = key === enter && raw[start] === OPEN_OBJECT ? [] : undefined
    const end = inner ? start + collectSpans(raw.subarray(start), 0, inner) : endOfValue(raw, start, relayed)
    at = skipSpace(raw, end)
    spans.push({ key, from, start, end, to: at, inner })
  } while (raw[at] === COMMA)
  if (raw[at] !== bracket + TO_CLOSING) throw expected('a comma or a closing bracket', raw, at)
  return at + 1
}
