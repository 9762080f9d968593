import { celFunc, CelScalar, isCelList, isCelMap, type CelFunc, type CelValue } from '@bufbuild/cel'
import { callOf, nodesOf, type Node } from './cel-tree.ts'

/** Every item that a macro ranges over is a step. */
const mostSteps = 100_000
/** A step can be slow in itself, as `x in list` is. */
const mostMs = 500

/** What the macros of one decision may spend between them. */
export class Budget {
  spent = false
  #steps = 0
  #turns = 0
  #deadline = 0

  take(steps: number): void {
    this.#steps += steps
    this.spent ||= this.#steps > mostSteps || (++this.#turns % 32 === 0 && this.#isLate())
    if (this.spent) throw new RangeError('Over budget.')
  }

  #isLate(): boolean {
    const now = performance.now()
    return now > (this.#deadline ||= now + mostMs)
  }
}

/** No source can name this, so only `meterMacros` calls it. */
const spend = '@spend'

/** Passes its argument through, and charges for it: a range by its size, a loop's condition only by the clock. */
export function spending(budget: () => Budget): CelFunc {
  return celFunc(spend, [CelScalar.DYN], CelScalar.DYN, (value: CelValue) => {
    budget().take(isCelList(value) || isCelMap(value) ? value.size : 0)
    return value
  })
}

/** The library has no limit on cost, so each macro is rewritten to report its own. Returns how many there are. */
export function meterMacros(root: Node): number {
  const loops = nodesOf(root).flatMap(({ exprKind }) =>
    exprKind.case === 'comprehensionExpr' ? [exprKind.value] : [],
  )
  for (const loop of loops) {
    loop.iterRange = callOf(spend, loop.iterRange)
    loop.loopCondition = callOf(spend, loop.loopCondition)
  }
  return loops.length
}
