// This folder counts what users' commands say that they have cost, for `derive` and `run`.
// This file keeps the sum under a limit.
import { HoldfastError, must, remedy } from "../system/errors.ts";

export function isCost(value: unknown): value is number {
  return typeof value === "number" && Number.isFinite(value) && value >= 0;
}

/** Rounds away the floating-point error in a sum of costs. */
export function rounded(cost: number): number {
  return Number(cost.toFixed(9));
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

/** What one run may spend, and has spent. */
export class Budget {
  spent = 0;
  private payments = 0;

  constructor(private readonly limit: number | undefined) {}

  pay(cost: number): void {
    this.payments++;
    this.spent = rounded(this.spent + cost);
  }

  /** Whether another command may start while `others` run. Each is assumed to cost the mean so far. */
  allows(others: number): boolean {
    const { limit, spent, payments } = this;
    if (limit === undefined) return true;
    if (spent >= limit) return false;
    return payments === 0 ? others === 0 : rounded(spent + (others + 1) * spent / payments) <= limit;
  }

  /** `what` is paid for, such as "step". */
  exhausted(what: string): HoldfastError {
    const limit = dollars(must(this.limit, "a reason to stop"));
    return new HoldfastError(
      "budget",
      `The budget of ${limit} does not cover another ${what}: this run has spent ${dollars(this.spent)}.`,
      { remedies: [remedy("A budget is for one run, so continuing may spend as much again.")] },
    );
  }
}
