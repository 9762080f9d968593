import {
  celEnv,
  celFunc,
  CelScalar,
  isCelError,
  parse,
  plan,
  type CelFunc,
  type CelInput,
  type CelValue,
} from '@bufbuild/cel'
import { strings } from '@bufbuild/cel/ext'
import { LRUCache } from 'lru-cache'
import { RE2JS } from 're2js'
import { Budget, meterMacros, spending } from './cel-budget.ts'
import { faultsOf, type Scope } from './cel-check.ts'
import { selectDirectly } from './cel-tree.ts'

export type Variables = Record<string, CelInput>

export interface Expression {
  source: string
  /** Throws an `EvaluationError`. */
  evaluate(variables: Variables): CelValue
}

/** Its message is ours and quotes no value, unlike the library's. */
export class EvaluationError extends Error {
  override readonly name = 'EvaluationError'
}

const { INT, DOUBLE } = CelScalar

/** JSON has one kind of number, so a rule's author cannot know whether `args.amount` will be an int or a double. */
function mixed(operator: string, apply: (left: number, right: number) => number): CelFunc[] {
  return [
    celFunc(operator, [INT, DOUBLE], DOUBLE, (left, right) => apply(Number(left), right)),
    celFunc(operator, [DOUBLE, INT], DOUBLE, (left, right) => apply(left, Number(right))),
  ]
}

const patterns = new LRUCache<string, RE2JS>({
  maxSize: 200_000,
  sizeCalculation: (_compiled: RE2JS, pattern: string): number => 100 + pattern.length,
  memoMethod: (pattern: string): RE2JS => RE2JS.compile(pattern),
})

/** Expressions that are given the same variables share a budget. */
const budgets = new WeakMap<Variables, Budget>()
let budget = new Budget()

const environment = celEnv({
  funcs: [
    ...strings,
    spending(() => budget),
    ...mixed('_+_', (left, right) => left + right),
    ...mixed('_-_', (left, right) => left - right),
    ...mixed('_*_', (left, right) => left * right),
    ...mixed('_/_', (left, right) => left / right),
  ],
  re2: { compile: (pattern: string): RE2JS => patterns.memo(pattern) },
})

/** The expression, or what is wrong with it. */
export function compileExpression(source: string, scope: Scope): Expression | { faults: string[] } {
  let run: (variables: Variables) => ReturnType<ReturnType<typeof plan>>
  let macros: number
  try {
    const parsed = parse(source)
    const faults = faultsOf(parsed.expr, scope, environment)
    if (faults.length > 0) return { faults }
    selectDirectly(parsed.expr)
    macros = meterMacros(parsed.expr)
    run = plan(environment, parsed)
  } catch (error) {
    return { faults: [`is not valid CEL: ${(error as Error).message.replace('<input>:', 'at ')}`] }
  }
  return {
    source,
    evaluate(variables: Variables): CelValue {
      if (macros > 0) budget = budgets.getOrInsertComputed(variables, () => new Budget())
      const value = run(variables)
      // Asked of the budget, because `||` and `exists` would swallow its error.
      if (macros > 0 && budget.spent) throw new EvaluationError('it takes too many steps on these values')
      if (isCelError(value)) throw new EvaluationError(describeFailure(value.message))
      return value
    },
  }
}

export function holds(expression: Expression, variables: Variables): boolean {
  const value = expression.evaluate(variables)
  if (typeof value !== 'boolean') throw new EvaluationError('it gave something other than true or false')
  return value
}

function describeFailure(message: string): string {
  if (/^(field|key) not found|^no such key/.test(message)) return 'it reads a field that is absent'
  if (message.includes('no matching overload')) return 'a value is not of the type that it expects'
  return 'an operation in it failed on these values'
}
