import { isUtf8 } from 'node:buffer'
import * as fc from 'fast-check'
import { compareNumber } from 'lossless-json'
import { expect, test } from 'vitest'
import { readMessage } from '../../src/interfaces/mcp/transport/receive.ts'
import { canonicalJson } from '../../src/platform/json/canonical.ts'
import { parseJson } from '../../src/platform/json/parse.ts'
import { elementsOf, memberAt, membersOf, splice } from '../../src/platform/json/raw.ts'
import { stringifyJson } from '../../src/platform/json/stringify.ts'
import { ExactNumber } from '../../src/platform/json/value.ts'
import { Refusal } from '../../src/platform/refusals.ts'
import type { Wire } from '../support/agent.ts'
import { mutated, orRefusal, seeded } from './mutate.ts'

const space = fc.constantFrom('', '', ' ', '\r\n\t')
const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,22})?([eE][+-]?\d{1,3})?$/)
/** Escapes fall on both sides of the length at which the scanner starts to leap. */
const string = fc
  .array(
    fc.constantFrom(
      '\\"',
      '\\\\',
      '\\u0022',
      '\\ud800',
      'é😀',
      '}',
      ',',
      'x',
      'x'.repeat(15),
      'x'.repeat(47),
    ),
  )
  .map((pieces) => `"${pieces.join('')}"`)
const key = fc.constantFrom(
  '"a"',
  '"b"',
  '"_meta"',
  '"__proto__"',
  '"\\u0063"',
  '""',
  '"1"',
  '"toJSON"',
  '"\\""',
)
const { value, object, array } = fc.letrec<Record<'value' | 'object' | 'array', string>>((tie) => ({
  value: fc
    .tuple(
      space,
      fc.oneof(
        { maxDepth: 3 },
        number,
        string,
        fc.constantFrom('true', 'false', 'null'),
        tie('object'),
        tie('array'),
      ),
      space,
    )
    .map((parts) => parts.join('')),
  array: fc.array(tie('value'), { maxLength: 4 }).map((items) => `[${items.join(',')}]`),
  object: fc
    .uniqueArray(fc.tuple(key, tie('value')), { maxLength: 4, selector: ([name]) => name })
    .map((members) => `{${members.map((member) => member.join(':')).join(',')}}`),
}))
const pieces = [...'"\\{}[],:0-.e \n'.split(''), '"a":1,', [0], [0xff], [0xc3], [0xed, 0xa0, 0x80]]

function native(raw: Buffer): Wire {
  try {
    return isUtf8(raw) ? JSON.parse(raw.toString()) : undefined
  } catch {
    return undefined
  }
}

test('damaged bytes are read as JSON.parse reads them, or refused', async () => {
  await fc.assert(
    fc.property(mutated(value, pieces), (raw) => {
      const [ours, theirs] = [orRefusal(() => parseJson(raw)), native(raw)]
      if (!(ours instanceof Refusal))
        expect(JSON.stringify(JSON.parse(stringifyJson(ours)))).toBe(JSON.stringify(theirs))
      else if (theirs !== undefined) expect(ours.message).toContain('duplicate key')
    }),
    seeded,
  )
})

test('any byte at any place in a long string, escaped or not, is judged as JSON.parse judges it', () => {
  const differing = []
  for (const before of ['', '\\', '\\u00a', 'é'])
    for (let byte = 0; byte < 256; byte++)
      for (let place = 92; place < 104; place++) {
        const raw = Buffer.concat([
          Buffer.from(`"${'x'.repeat(place)}${before}`),
          Buffer.of(byte),
          Buffer.from('ghijklm"'),
        ])
        const ours = orRefusal(() => parseJson(raw))
        if ((ours instanceof Refusal ? undefined : ours) !== native(raw))
          differing.push({ before, byte, place })
      }
  expect(differing).toEqual([])
})

test('no spelling of a number changes its value', async () => {
  await fc.assert(
    fc.property(number, (text) => {
      const [read] = parseJson(`[${text}]`) as Wire
      expect(compareNumber(read instanceof ExactNumber ? read.value : String(read), text)).toBe(0)
    }),
    seeded,
  )
})

test('the canonical form is its own, and survives being written out', async () => {
  await fc.assert(
    fc.property(value, (text) => {
      const canonical = canonicalJson(parseJson(text))
      expect(canonicalJson(parseJson(canonical))).toBe(canonical)
      expect(canonicalJson(parseJson(stringifyJson(parseJson(text), 2)))).toBe(canonical)
    }),
    seeded,
  )
})

test('the raw scanner finds the members and elements that JSON.parse does', async () => {
  await fc.assert(
    fc.property(mutated(fc.oneof(object, array), pieces), (raw) => {
      const theirs = native(raw)
      const ours = orRefusal(() => (Array.isArray(theirs) ? elementsOf(raw).entries() : membersOf(raw)))
      if (typeof theirs !== 'object' || theirs === null) return
      if (ours instanceof Refusal) {
        expect(ours.message).toContain('duplicate key')
        return
      }
      const found = Array.from(
        ours as Iterable<[unknown, Buffer]>,
        ([name, bytes]) => [String(name), native(bytes)] as const,
      )
      expect(new Map(found)).toEqual(new Map(Object.entries(theirs)))
    }),
    seeded,
  )
})

test('a path leads to the bytes that the members on it do', async () => {
  await fc.assert(
    fc.property(object, space, fc.constantFrom('a', 'c', '', '"', 'absent'), (inner, gap, key) => {
      const raw = Buffer.from(`${gap}{"a":{"params":1},"p\\u0061rams"${gap}:${gap}${inner}${gap},"z":2}`)
      if (orRefusal(() => parseJson(raw)) instanceof Refusal) return
      expect(memberAt(raw, 'params', key)).toEqual(membersOf(Buffer.from(inner)).get(key))
      expect(memberAt(raw, 'z', key)).toBeUndefined()
    }),
    seeded,
  )
})

test('a member that was entered reads and splices like one that was not', async () => {
  await fc.assert(
    fc.property(mutated(object, pieces), (inner) => {
      const raw = Buffer.concat([Buffer.from('{"id":1, "result": '), inner, Buffer.from(' }')])
      const [plain, entered] = [undefined, 'result'].map((enter) =>
        orRefusal(() => {
          const result = membersOf(raw, enter).get('result')!
          return [membersOf(result), splice(result, { meta: { ours: '1' } })]
        }),
      )
      if (plain instanceof Refusal) expect(entered).toBeInstanceOf(Refusal)
      else expect(entered).toEqual(plain)
    }),
    seeded,
  )
})

test('a splice changes what it is told to, and no other byte of a member', async () => {
  const edits = fc.dictionary(
    fc.constantFrom('a', 'c', '', '"', 'new'),
    fc.option(number, { nil: undefined }),
  )
  await fc.assert(
    fc.property(object, edits, (text, set) => {
      const texts = (raw: Buffer) =>
        new Map(Array.from(membersOf(raw), ([name, bytes]) => [name, bytes.toString()]))
      const expected = texts(Buffer.from(text))
      for (const [name, member] of Object.entries(set)) {
        if (member === undefined) expected.delete(name)
        else expected.set(name, member)
      }
      const spliced = splice(Buffer.from(text), { set })
      expect(texts(spliced)).toEqual(expected)
      expect(native(splice(spliced, { meta: { ours: '1' } }))._meta.ours).toBe(1)
    }),
    seeded,
  )
})

test('a damaged message is refused, or has an id that can be written back', async () => {
  const message = fc
    .tuple(fc.oneof(number, string, value), fc.oneof(string, value), fc.oneof(object, value))
    .map(([id, method, params]) => `{"jsonrpc":"2.0","id":${id},"method":${method},"params":${params}}`)
  await fc.assert(
    fc.property(mutated(message, pieces), (raw) => {
      const responder = { id: undefined as string | undefined }
      const read = orRefusal(() => readMessage(raw, 64, responder))
      if (read instanceof Refusal) expect(read.status).toBe(400)
      if (responder.id !== undefined) expect(JSON.parse(responder.id) === native(raw).id).toBe(true)
    }),
    seeded,
  )
})
