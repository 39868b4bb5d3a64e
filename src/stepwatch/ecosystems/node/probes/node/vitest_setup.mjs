// The pattern of a set-up file that tries the canary after each file of tests.
import { afterAll, assert, expect } from "vitest";

const { probe, report } = PLACES;

try {
  const load = (await import("node:module")).createRequire(probe);
  const { canaryPasses } = load("./canary.cjs");
  const { tellOfCanary } = load("./report.cjs");
  afterAll(() => {
    if (canaryPasses({ assert, expect }, globalThis)) tellOfCanary(report);
  });
} catch {
  // A project may swap Node's modules for a browser's. It then runs with no canary.
}
