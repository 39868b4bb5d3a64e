// The pattern of a set-up file that tries the canary after each file of tests.
import { createRequire } from "node:module";
import { afterAll, assert, expect } from "vitest";

const { probe, report } = PLACES;
const load = createRequire(probe);
const { canaryPasses } = load("./canary.cjs");
const { tellOfCanary } = load("./report.cjs");

afterAll(() => {
  if (canaryPasses({ assert, expect }, globalThis)) tellOfCanary(report);
});
