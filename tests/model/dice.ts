// Seeded choices.

export class Dice {
  constructor(seed) {
    this.state = Math.imul(seed, 0x9e3779b1);
  }

  /** A number from 0 up to 1: a counter, scrambled by MurmurHash3's last step. */
  next() {
    let bits = this.state = this.state + 0x6d2b79f5 | 0;
    bits = Math.imul(bits ^ bits >>> 16, 0x85ebca6b);
    bits = Math.imul(bits ^ bits >>> 13, 0xc2b2ae35);
    return ((bits ^ bits >>> 16) >>> 0) / 2 ** 32;
  }

  chance(share) {
    return this.next() < share;
  }

  between(least, most) {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  /** Calls one function of `[weight, function]` pairs. A weight of `false` is 0. */
  choose(choices) {
    let left = this.next() * choices.reduce((sum, [weight]) => sum + weight, 0);
    return choices.find(([weight]) => (left -= weight) < 0)[1]();
  }
}
