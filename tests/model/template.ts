// What the two families of sequences in one repository share.
import fs from "node:fs";
import { exits, Sandbox } from "../support/sandbox.ts";
import { EXPORT } from "./snapshot.ts";

/** The first repository, made once by the script `setup` and copied for each `Sequence`. */
export class RepositoryTemplate {
  constructor(binary, { setup, Sequence, generate }) {
    this.binary = binary;
    this.family = { Sequence, generate };
    this.box = new Sandbox();
    exits(0, this.box.run("/bin/sh", ["-ec", `${setup}\n${EXPORT} >../export`]));
    this.exported = fs.readFileSync(this.box.file("export"));
  }

  playSeed(seed) {
    const sequence = new this.family.Sequence(this);
    return sequence.play(this.family.generate(seed, sequence.world, (step) => sequence.scriptOf(step)));
  }

  playSteps(steps) {
    return new this.family.Sequence(this).play(steps);
  }

  [Symbol.dispose]() {
    this.box.dispose();
  }
}
