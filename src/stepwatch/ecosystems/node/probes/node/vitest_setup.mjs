// The pattern of a set-up file that watches each file of tests, and tries the canary after it.
import { afterAll, afterEach, assert, beforeAll, expect } from "vitest";

const { probe, report, setupFiles, isCovered } = PLACES;

try {
  const load = (await import("node:module")).createRequire(probe);
  const { canaryPasses } = load("./canary.cjs");
  const { tellOfCanary } = load("./report.cjs");
  const watcher = load("./watch.cjs").start(isCovered);
  watcher?.becomeRunner(setupFiles);
  beforeAll(() => watcher?.testsBegin());
  afterEach(({ task }) => watcher?.testEnded(task.file?.filepath, task.result?.state === "pass"));
  afterAll(() => {
    watcher?.testsEnd();
    if (canaryPasses({ assert, expect }, globalThis)) tellOfCanary(report);
  });
} catch {
  // A project may swap Node's modules for a browser's. It then runs with no canary.
}
