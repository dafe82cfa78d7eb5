// Tells a slow remote from one that has stalled, by what git prints and traces. This works for every transport.
import fs from "node:fs";
import { join } from "../deps.ts";
import type { Environment } from "../system/environment.ts";
import { lstat, readText } from "../system/files.ts";

/** An empty packet. A server sends these for as long as its hook runs, also where the hook hangs. */
const KEEP_ALIVE = /^.*packet: .*< \\1\n/gm;

export class RemoteActivity {
  private printed = 0;

  /** `folder` holds git's `stdout` and `stderr`, and takes the traces. */
  constructor(private readonly folder: string, private readonly isPush: boolean) {}

  /** What git's environment needs. */
  get variables(): Environment {
    return {
      GIT_TRACE_PACKET: this.file("packets"),
      GIT_TRACE_PACKFILE: this.file("pack"),
      // This trace names the URL, with its credentials. After a kill only a push's folder is found again.
      GIT_TRACE2_PERF: this.isPush ? this.file("children") : undefined,
      // Without a parent, git traces itself at depth 0.
      GIT_TRACE2_PARENT_SID: undefined,
    };
  }

  /** Whether anything has happened since the last call. */
  hasMoved(): boolean {
    const before = this.printed;
    this.printed = this.sizeOf("stdout") + this.sizeOf("stderr");
    const hasPackets = (readText(this.file("packets")) ?? "").replace(KEEP_ALIVE, "") !== "";
    const hasPackData = this.sizeOf("pack") > 0;
    // git appends to its traces, so emptying them keeps a large transfer from filling the disk.
    for (const name of ["packets", "pack"]) if (this.sizeOf(name) > 0) fs.truncateSync(this.file(name));
    return this.printed > before || hasPackets || hasPackData || this.isInPrePushHook();
  }

  /** The user's own hook may be silent for as long as it likes. The server is not being waited for then. */
  private isInPrePushHook(): boolean {
    const trace = readText(this.file("children")) ?? "";
    const child = /\bd0 \|.*\| child_start .*\[(ch\d+)\] class:hook hook:pre-push/.exec(trace)?.[1];
    return child !== undefined && !new RegExp(`\\bd0 \\|.*\\| child_exit .*\\[${child}\\]`).test(trace);
  }

  private file(name: string): string {
    return join(this.folder, name);
  }

  private sizeOf(name: string): number {
    return lstat(this.file(name))?.size ?? 0;
  }
}
